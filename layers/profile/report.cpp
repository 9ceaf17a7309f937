// Formats the profile: a table with a row for each kernel, and a trace in Chrome's Trace Event
// format.
#include "layers/profile/report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "layers/settings/settings.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/float_environment.h"
#include "support/text.h"

namespace genvk::layers {
namespace {

using Json = nlohmann::json;

/// The limit on the trace's size. Later dispatches still count in the table.
constexpr size_t kMaxTracedDispatches = 1'000'000;

/// The rows of the trace, which its format calls threads.
enum class Track { Dispatches = 1, Labels, Compilation };

/// Serializes an event. Bytes of a name that are not UTF-8 become replacement characters.
std::string text_of(const Json& event) {
  return event.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Returns a "complete" event, which a viewer draws as a bar, and the comma that follows it.
std::string slice(Track track, const std::string& name, double start, double duration,
                  const Json& arguments = Json::object()) {
  return text_of({{"ph", "X"},
                  {"pid", 1},
                  {"tid", track},
                  {"name", name},
                  {"cat", track == Track::Dispatches ? "dispatch"
                          : track == Track::Labels   ? "label"
                                                     : "compile"},
                  {"ts", start},
                  {"dur", duration},
                  {"args", arguments}}) +
         ",\n";
}

std::string track_name(Track track, const char* name) {
  return text_of({{"ph", "M"},
                  {"pid", 1},
                  {"tid", track},
                  {"name", "thread_name"},
                  {"args", {{"name", name}}}});
}

/// Returns one slice for each run of consecutive dispatches under the same labels.
std::string label_slices(const std::vector<TimedDispatch>& dispatches) {
  std::string text;
  for (auto first = dispatches.begin(); first != dispatches.end();) {
    const auto end = std::find_if(first, dispatches.end(), [&](const TimedDispatch& each) {
      return each.label != first->label;
    });
    const TimedDispatch& last = *std::prev(end);
    if (first->label) {
      text += slice(Track::Labels, *first->label, first->start,
                    last.start + last.duration - first->start);
    }
    first = end;
  }
  return text;
}

}  // namespace

double process_time() {
  static const auto loaded = std::chrono::steady_clock::now();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - loaded)
      .count();
}

Report& Report::of_process() {
  // The report is never destroyed, because a program may use its device from a static destructor.
  static Report& report = *new Report;
  // A forked child inherits the exit handler, and must not write the report a second time.
  static const pid_t owner = getpid();
  [[maybe_unused]] static const int registered = std::atexit([] {
    const DefaultFloatEnvironment environment;
    if (getpid() == owner) report.write();
  });
  return report;
}

void Report::add(std::shared_ptr<ProfiledKernel> kernel) {
  const std::scoped_lock lock(mutex_);
  kernels_.push_back(std::move(kernel));
}

void Report::add(const TimedDispatch& dispatch) {
  const std::scoped_lock lock(mutex_);
  ++timed_;
  ++dispatch.kernel->calls;
  dispatch.kernel->total_time += dispatch.duration;
  if (dispatches_.size() < kMaxTracedDispatches) dispatches_.push_back(dispatch);
}

void Report::count_submitted(size_t dispatches) {
  const std::scoped_lock lock(mutex_);
  submitted_ += dispatches;
}

std::string Report::table() const {
  auto kernels = kernels_;
  std::ranges::stable_sort(kernels, std::greater(), &ProfiledKernel::total_time);
  double total = 0;
  for (const auto& kernel : kernels) total += kernel->total_time;

  std::vector<TableRow> rows{{"kernel", "calls", "total ms", "mean us", "share", "compile ms"}};
  for (const auto& kernel : kernels) {
    const double time = kernel->total_time;
    TableRow row{kernel->name,
                 std::to_string(kernel->calls),
                 fmt::format("{:.3f}", time / 1000),
                 fmt::format("{:.1f}", time / std::max<double>(kernel->calls, 1)),
                 fmt::format("{:.1f}%", total > 0 ? 100 * time / total : 0),
                 fmt::format("{:.2f}", kernel->compile_time / 1000)};
    for (const auto& [name, value] : kernel->statistics) {
      const size_t column = std::ranges::find(rows[0], name) - rows[0].begin();
      if (column == rows[0].size()) rows[0].push_back(name);
      row.resize(rows[0].size());
      row[column] = value;
    }
    rows.push_back(std::move(row));
  }
  std::string text = format_table(rows);
  if (timed_ < submitted_) {
    text +=
        fmt::format("{} of {} dispatches could not be timed\n", submitted_ - timed_, submitted_);
  }
  if (timed_ > dispatches_.size()) {
    text += fmt::format("The trace holds the first {} dispatches\n", dispatches_.size());
  }
  return text;
}

std::string Report::trace() const {
  std::string events;
  for (const auto& kernel : kernels_) {
    Json statistics = Json::object();
    for (const auto& [name, value] : kernel->statistics) statistics[name] = value;
    events += slice(Track::Compilation, kernel->name, kernel->compiled_at, kernel->compile_time,
                    statistics);
  }
  for (const TimedDispatch& each : dispatches_) {
    Json arguments{
        {"groups", each.dispatch.indirect_buffer ? Json("indirect") : Json(each.dispatch.groups)}};
    if (each.label) arguments["label"] = *each.label;
    events += slice(Track::Dispatches, each.kernel->name, each.start, each.duration, arguments);
  }
  return fmt::format("{{\"traceEvents\": [\n{}{}{},\n{},\n{}\n]}}\n", events,
                     label_slices(dispatches_), track_name(Track::Dispatches, "Dispatches"),
                     track_name(Track::Labels, "Labels"),
                     track_name(Track::Compilation, "Compilation"));
}

void Report::write() {
  const std::scoped_lock lock(mutex_);
  // A process with no kernel must not overwrite the trace of another that the command started.
  if (kernels_.empty()) return;
  std::fflush(stdout);
  std::fputs(table().c_str(), stderr);
  const char* path = std::getenv(kProfileFileVariable);
  if (!path || !*path) return;
  try {
    write_file(path, trace());
  } catch (const InputError& error) {
    std::fprintf(stderr, "genvk profile: %s\n", error.what());
  }
}

}  // namespace genvk::layers

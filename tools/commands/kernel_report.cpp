// Formats, reads and compares kernel reports. Two tables of fields drive the JSON in both
// directions.
#include "tools/commands/kernel_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace genvk::tools {
namespace {

using Json = nlohmann::json;

/// A key of the JSON, and the member that it holds.
template <typename T>
struct Field {
  const char* key;
  T KernelReport::* member;
};

constexpr Field<std::string> kTexts[] = {
    {"name", &KernelReport::name},
    {"gpu", &KernelReport::gpu},
    {"simd_reason", &KernelReport::simd_reason},
    {"occupancy_limit", &KernelReport::occupancy_limit},
};

constexpr Field<uint32_t> kNumbers[] = {
    {"simd", &KernelReport::simd},
    {"instructions", &KernelReport::instructions},
    {"sends", &KernelReport::sends},
    {"loops", &KernelReport::loops},
    {"registers", &KernelReport::registers},
    {"spills", &KernelReport::spills},
    {"fills", &KernelReport::fills},
    {"scratch_bytes", &KernelReport::scratch_bytes},
    {"shared_bytes", &KernelReport::shared_bytes},
    {"code_bytes", &KernelReport::code_bytes},
    {"threads_per_workgroup", &KernelReport::threads_per_workgroup},
    {"occupancy_percent", &KernelReport::occupancy_percent},
};

bool has_regressed(const KernelReport& before, const KernelReport& after) {
  if (after.simd < before.simd || after.spills > before.spills || after.fills > before.fills)
    return true;
  return after.simd == before.simd &&
         (after.instructions > before.instructions || after.sends > before.sends);
}

std::string changes_between(const KernelReport& before, const KernelReport& after) {
  std::string text;
  for (const auto& [key, member] : kNumbers) {
    if (before.*member == after.*member) continue;
    text +=
        fmt::format("{}{} {} -> {}", text.empty() ? "" : ", ", key, before.*member, after.*member);
  }
  return text;
}

std::string arguments_of(const KernelReport& report) {
  if (report.arguments.empty()) return "";
  std::string text = fmt::format("kernel {}\n", printable(report.entry_point));
  for (const amber::KernelArgument& argument : report.arguments) {
    text += fmt::format("  {:14} {}\n", printable(argument.name), argument.passing);
  }
  return text;
}

}  // namespace

std::string summary_of(const KernelReport& report) {
  return fmt::format("{} for {}\n", printable(report.name), report.gpu) +
         fmt::format("  SIMD width     {}: {}\n", report.simd, report.simd_reason) +
         fmt::format("  Instructions   {} in {} bytes; sends: {}, loops: {}\n", report.instructions,
                     report.code_bytes, report.sends, report.loops) +
         fmt::format("  Registers      {}\n", report.registers) +
         fmt::format("  Spills         {}; fills: {}, scratch bytes a thread: {}\n", report.spills,
                     report.fills, report.scratch_bytes) +
         fmt::format("  Shared memory  {} bytes\n", report.shared_bytes) +
         fmt::format("  Occupancy      {}%, limited by {}; threads a workgroup: {}\n",
                     report.occupancy_percent, report.occupancy_limit,
                     report.threads_per_workgroup) +
         arguments_of(report);
}

std::string table_of(const std::vector<KernelReport>& reports) {
  std::vector<TableRow> rows{{"kernel", "simd", "instructions", "sends", "registers", "spills",
                              "fills", "shared", "occupancy"}};
  for (const KernelReport& report : reports) {
    TableRow& row = rows.emplace_back(TableRow{report.name});
    for (const uint32_t value : {report.simd, report.instructions, report.sends, report.registers,
                                 report.spills, report.fills, report.shared_bytes}) {
      row.push_back(std::to_string(value));
    }
    row.push_back(fmt::format("{}%", report.occupancy_percent));
  }
  std::string text = format_table(rows);
  for (const KernelReport& report : reports) text += arguments_of(report);
  return text;
}

std::string json_of(const std::vector<KernelReport>& reports) {
  Json all = Json::array();
  for (const KernelReport& report : reports) {
    Json& object = all.emplace_back();
    for (const auto& [key, member] : kTexts) object[key] = report.*member;
    for (const auto& [key, member] : kNumbers) object[key] = report.*member;
    object["entry_point"] = report.entry_point;
    for (const amber::KernelArgument& argument : report.arguments) {
      object["arguments"].push_back({{"name", argument.name}, {"passing", argument.passing}});
    }
    if (!report.listing.empty()) object["listing"] = report.listing;
  }
  return (all.size() == 1 ? all[0] : all).dump(2, ' ', false, Json::error_handler_t::replace) +
         "\n";
}

std::vector<KernelReport> read_reports(const std::string& path) {
  std::vector<KernelReport> reports;
  try {
    const Json file = Json::parse(read_text(path));
    for (const Json& object : file.is_array() ? file : Json::array({file})) {
      KernelReport& report = reports.emplace_back();
      for (const auto& [key, member] : kTexts) object.at(key).get_to(report.*member);
      for (const auto& [key, member] : kNumbers) object.at(key).get_to(report.*member);
      report.entry_point = object.value("entry_point", "");
      for (const Json& argument : object.value("arguments", Json::array())) {
        report.arguments.push_back(
            {.name = argument.at("name"), .passing = argument.at("passing")});
      }
    }
  } catch (const Json::exception& error) {
    throw InputError({path},
                     fmt::format("not the output of `genvk compile --json`: {}", error.what()));
  }
  return reports;
}

ReportComparison compare_reports(const std::vector<KernelReport>& before,
                                 const std::vector<KernelReport>& after) {
  ReportComparison result;
  size_t same = 0;
  for (const KernelReport& old : before) {
    const auto now = std::ranges::find(after, old.name, &KernelReport::name);
    const bool is_gone = now == after.end();
    const std::string changes = is_gone ? "it is missing" : changes_between(old, *now);
    if (changes.empty()) {
      ++same;
      continue;
    }
    const bool is_worse = is_gone || has_regressed(old, *now);
    result.regressions += is_worse;
    result.text +=
        fmt::format("{} {}: {}\n", is_worse ? "WORSE  " : "changed", printable(old.name), changes);
  }
  for (const KernelReport& now : after) {
    if (std::ranges::count(before, now.name, &KernelReport::name) != 0) continue;
    result.text += fmt::format("new     {}\n", printable(now.name));
  }
  result.text += fmt::format("{} worse, {} changed, {} the same\n", result.regressions,
                             before.size() - same - result.regressions, same);
  return result;
}

}  // namespace genvk::tools

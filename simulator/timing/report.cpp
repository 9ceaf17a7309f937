#include "simulator/timing/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace genvk::sim::timing {
namespace {

constexpr Table<Unit, std::string_view> kUnitNames{{"fpu", "first_pipe", "second_pipe", "branch",
                                                    "send", "data_port", "sampler", "l3", "ring",
                                                    "memory", "dispatcher"}};
constexpr Table<Wait, std::string_view> kWaitNames{
    {"arithmetic", "memory", "shared_memory", "payload", "pipe", "jump", "fetch", "barrier"}};
/// Two pipes of four lanes, each with a multiplication and an addition.
constexpr unsigned kFlopsPerEu = 16;

double share(double part, double whole) { return whole != 0 ? part / whole : 0; }

template <typename Key, typename Value>
std::string shares(const Table<Key, std::string_view>& names, const Table<Key, Value>& parts,
                   double whole) {
  std::vector<std::string> members;
  for (size_t i = 0; i < names.size(); ++i) {
    members.push_back(fmt::format(R"("{}":{:.3f})", names.at(i), share(parts.at(i), whole)));
  }
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

std::string list_stalls(const Report& report) {
  std::vector<std::string> items;
  for (const Stall& stall : report.stalls) {
    items.push_back(fmt::format(R"({{"offset":{},"share":{:.3f},"instruction":"{}"}})",
                                stall.offset, share(stall.cycles, report.thread_cycles),
                                stall.instruction));
  }
  return fmt::format("[{}]", fmt::join(items, ","));
}

}  // namespace

std::string_view Report::limit() const {
  const auto* const busiest = std::ranges::max_element(busy);
  return 2 * *busiest > cycles ? kUnitNames.at(busiest - busy.data()) : "latency";
}

std::string to_json_members(const Report& r, const Parameters& p) {
  return fmt::format(
      R"("cycles":{},"seconds":{:.9f},"start_cycle":{},"end_cycle":{},"limit":"{}","busy":{},)"
      R"("occupancy":{:.3f},"waits":{},"stalls":{},"flops":{},"l3_hits":{},"l3_misses":{},)"
      R"("memory_read_bytes":{},"memory_written_bytes":{},"bank_conflict_cycles":{},)"
      R"("peak_flops_per_cycle":{},"peak_bytes_per_cycle":{:.3f})",
      r.cycles, r.cycles / (1e6 * p.megahertz), r.start, r.end, r.limit(),
      shares(kUnitNames, r.busy, r.cycles), share(r.thread_cycles, r.cycles * p.threads()),
      shares(kWaitNames, r.waits, r.thread_cycles), list_stalls(r), r.flops, r.l3_hits, r.l3_misses,
      r.memory_read_bytes, r.memory_written_bytes, r.bank_conflict_cycles, kFlopsPerEu * p.eus(),
      p.memory_bytes);
}

}  // namespace genvk::sim::timing

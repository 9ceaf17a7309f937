// Timestamp queries, and counts of compute shader invocations.
#include <atomic>
#include <bit>
#include <cstring>

#include "hardware/commands/registers.h"
#include "icd/commands/command_buffer.h"
#include "icd/resources/memory.h"

namespace genvk::icd {
namespace {

#include "spirv/copy_queries.h"

/// One query in GPU memory. copy_queries.comp has the same layout. The result is `end - begin`, so
/// a timestamp leaves `begin` at zero.
struct QuerySlot {
  uint32_t available;
  uint32_t padding;
  uint64_t begin;
  uint64_t end;
};

constexpr std::chrono::milliseconds kPollInterval{1};

/// The number of zeros that a result starts with. The counters of graphics stages come before the
/// count of compute invocations, and are always zero.
uint32_t leading_zeros_of(const VkQueryPoolCreateInfo& info) {
  if (info.queryType == VK_QUERY_TYPE_TIMESTAMP) return 0;
  if (info.queryType != VK_QUERY_TYPE_PIPELINE_STATISTICS) return 1;
  return std::popcount(info.pipelineStatistics &
                       ~VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT);
}

bool has_counter(const VkQueryPoolCreateInfo& info) {
  return info.queryType == VK_QUERY_TYPE_TIMESTAMP ||
         (info.queryType == VK_QUERY_TYPE_PIPELINE_STATISTICS &&
          (info.pipelineStatistics & VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT) !=
              0);
}

}  // namespace

class QueryPool : public Object {
 public:
  QueryPool(device::Suballocator& heap, const VkQueryPoolCreateInfo& info)
      : memory_(heap, info.queryCount * sizeof(QuerySlot)),
        holds_timestamps_(info.queryType == VK_QUERY_TYPE_TIMESTAMP),
        leading_zeros_(leading_zeros_of(info)),
        values_(leading_zeros_ + (has_counter(info) ? 1 : 0)) {
    std::memset(memory_.data(), 0, info.queryCount * sizeof(QuerySlot));
  }

  uint32_t leading_zeros() const { return leading_zeros_; }
  /// The number of values in one query's result, not counting its availability.
  uint32_t values() const { return values_; }

  QuerySlot& slot(uint32_t query) const {
    return reinterpret_cast<QuerySlot*>(memory_.data())[query];
  }
  bool is_available(uint32_t query) const { return std::atomic_ref(slot(query).available) != 0; }
  device::Address address(uint32_t query, size_t member = 0) const {
    return memory_.address() + query * sizeof(QuerySlot) + member;
  }

  /// Records a write of a query's availability. It takes the same path as the query's value,
  /// because a store of the command streamer can overtake a PIPE_CONTROL's write.
  void record_availability(device::Encoder& encoder, uint32_t query, bool available) const {
    if (holds_timestamps_) return encoder.sync().write_value(available ? 1 : 0, address(query));
    encoder.batch().store_dword(available ? 1 : 0, address(query));
  }

  /// Writes one query's result as `flags` ask, and says whether it is available.
  bool write_result(uint32_t query, VkQueryResultFlags flags, std::byte* out) const {
    const size_t width =
        (flags & VK_QUERY_RESULT_64_BIT) != 0 ? sizeof(uint64_t) : sizeof(uint32_t);
    const auto put = [&](uint32_t index, uint64_t value) {
      std::memcpy(out + index * width, &value, width);
    };
    const bool available = is_available(query);
    if (available || (flags & VK_QUERY_RESULT_PARTIAL_BIT) != 0) {
      const uint64_t counter = available ? slot(query).end - slot(query).begin : 0;
      for (uint32_t i = 0; i < values_; ++i) put(i, i < leading_zeros_ ? 0 : counter);
    }
    if ((flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT) != 0) put(values_, available ? 1 : 0);
    return available;
  }

 private:
  device::Suballocator::Block memory_;
  bool holds_timestamps_;
  uint32_t leading_zeros_;
  uint32_t values_;
};

namespace {

void store_invocations(device::Encoder& encoder, device::Address destination) {
  encoder.sync().apply(device::kStall);
  for (const uint32_t half : {0, 4}) {
    encoder.batch().store_register(hw::cmd::reg::kComputeInvocations + half, destination + half);
  }
}

}  // namespace

VkResult api::CreateQueryPool(VkDevice device, const VkQueryPoolCreateInfo* info,
                              const VkAllocationCallbacks* callbacks, VkQueryPool* pool) {
  return create_object(device, callbacks, pool, from_handle(device)->context().status_memory(),
                       *info);
}

void api::ResetQueryPool(VkDevice /*device*/, VkQueryPool pool, uint32_t first, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) from_handle(pool)->slot(first + i).available = 0;
}

VkResult api::GetQueryPoolResults(VkDevice device, VkQueryPool handle, uint32_t first,
                                  uint32_t count, size_t /*size*/, void* data, VkDeviceSize stride,
                                  VkQueryResultFlags flags) {
  const QueryPool& pool = *from_handle(handle);
  Queue& queue = from_handle(device)->queue();
  bool all_available = true;
  for (uint32_t i = 0; i < count; ++i) {
    while ((flags & VK_QUERY_RESULT_WAIT_BIT) != 0 && !pool.is_available(first + i)) {
      queue.wait_for_progress(std::chrono::steady_clock::now() + kPollInterval);
    }
    all_available &=
        pool.write_result(first + i, flags, static_cast<std::byte*>(data) + i * stride);
  }
  if (all_available) return VK_SUCCESS;
  queue.wait_for_progress({});  // So that a polling loop learns of a hang.
  return VK_NOT_READY;
}

void api::CmdResetQueryPool(VkCommandBuffer commands, VkQueryPool pool, uint32_t first,
                            uint32_t count) {
  device::Encoder& encoder = from_handle(commands)->encoder();
  encoder.sync().apply(device::kStall);  // A copy of the old results may still be running.
  for (uint32_t i = 0; i < count; ++i) {
    from_handle(pool)->record_availability(encoder, first + i, false);
  }
}

void api::CmdBeginQuery(VkCommandBuffer commands, VkQueryPool pool, uint32_t query,
                        VkQueryControlFlags /*flags*/) {
  store_invocations(from_handle(commands)->encoder(),
                    from_handle(pool)->address(query, offsetof(QuerySlot, begin)));
}

void api::CmdEndQuery(VkCommandBuffer commands, VkQueryPool pool, uint32_t query) {
  device::Encoder& encoder = from_handle(commands)->encoder();
  store_invocations(encoder, from_handle(pool)->address(query, offsetof(QuerySlot, end)));
  from_handle(pool)->record_availability(encoder, query, true);
}

void api::CmdWriteTimestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage,
                            VkQueryPool pool, uint32_t query) {
  CmdWriteTimestamp2(commands, stage, pool, query);
}

/// This waits for all earlier work, whatever the stage. Vulkan lets a timestamp be taken at any
/// later stage than the one asked for.
void api::CmdWriteTimestamp2(VkCommandBuffer commands, VkPipelineStageFlags2 /*stage*/,
                             VkQueryPool pool, uint32_t query) {
  device::Encoder& encoder = from_handle(commands)->encoder();
  encoder.sync().write_timestamp(from_handle(pool)->address(query, offsetof(QuerySlot, end)));
  from_handle(pool)->record_availability(encoder, query, true);
}

/// Every query that can become available has done so by this point of the batch, so
/// VK_QUERY_RESULT_WAIT_BIT needs no wait.
void api::CmdCopyQueryPoolResults(VkCommandBuffer handle, VkQueryPool pool_handle, uint32_t first,
                                  uint32_t count, VkBuffer buffer, VkDeviceSize offset,
                                  VkDeviceSize stride, VkQueryResultFlags flags) {
  CommandBuffer& commands = *from_handle(handle);
  const QueryPool& pool = *from_handle(pool_handle);
  // The command streamer's writes of the queries bypass the caches through which the kernel reads.
  commands.encoder().sync().note_work();
  commands.encoder().sync().request(device::kFullSync);

  using enum device::TransferDispatch::Binding;
  const VkDeviceSize per_dispatch =
      std::max<VkDeviceSize>(device::kMaxTransferBytes / (stride + 1), 1);
  for (VkDeviceSize done = 0; done < count; done += per_dispatch) {
    const uint32_t queries = std::min(count - done, per_dispatch);
    const VkDeviceSize start = offset + done * stride;
    device::TransferDispatch transfer(commands.transfers(), copy_queries);
    const uint32_t source =
        transfer.bind(kSource, pool.address(first + done), queries * sizeof(QuerySlot));
    const uint32_t destination = transfer.bind(kDestination, from_handle(buffer)->address(start),
                                               from_handle(buffer)->size() - start);
    transfer.push({source / 4, destination / 4, static_cast<uint32_t>(stride / 4), queries, flags,
                   pool.leading_zeros(), pool.values()});
    transfer.run({queries, 1, 1});
  }
}

}  // namespace genvk::icd

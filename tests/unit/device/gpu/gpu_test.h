// A fixture that drives the device layer as an API's driver would.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <span>
#include <vector>

#include "device/queue/queue.h"
#include "device/transfer/transfer.h"

namespace genvk::device {

using Words = std::vector<uint32_t>;

/// The Failure that `action` throws, or Failure::Internal if it throws none.
template <typename Action>
Failure failure_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.failure();
  }
  return Failure::Internal;
}

class GpuTest : public testing::Test {
 protected:
  explicit GpuTest(const Node& node = find_nodes().at(0), const Options& options = {})
      : context(node, options) {}

  Address make_buffer(const Words& words) {
    const Bo& bo = buffers.emplace_back(context.connection(), words.size() * sizeof(uint32_t),
                                        BoOptions{.cpu_cached = true, .resident = true});
    std::ranges::copy(words, reinterpret_cast<uint32_t*>(bo.map()));
    return {&bo};
  }

  static Words read(Address address, size_t count) {
    const auto* first = reinterpret_cast<const uint32_t*>(address.bo->map() + address.offset);
    return {first, first + count};
  }

  /// Makes a launch of a kernel that has one buffer.
  Launch launch(std::span<const uint32_t> spirv, Address buffer, const Words& push_constants,
                const GroupCounts& counts) {
    bound = buffer_descriptor(context, buffer, buffer.bo->size());
    state.set_program(kernels.get(spirv));
    if (!push_constants.empty()) {
      state.set_arguments(abi::argument::kPushConstants, push_constants.data(),
                          push_constants.size() * sizeof(uint32_t));
    }
    state.set_grid({}, counts);
    const auto find = [this](size_t /*entry*/) -> const Descriptor& { return bound; };
    return state.take_launch(find, find);
  }

  void dispatch(std::span<const uint32_t> spirv, Address buffer, const Words& push_constants,
                const GroupCounts& counts = {1, 1, 1}) {
    encoder().dispatch(launch(spirv, buffer, push_constants, counts), counts);
  }

  Encoder& encoder() { return encoders.back(); }
  TransferEncoder transfers() { return {encoder(), kernels}; }

  /// Ends the current recording, and starts another.
  const Recording* finish() {
    Encoder& finished = encoder();
    finished.finish_primary();
    encoders.emplace_back(context, cache);
    return &finished.recording();
  }

  void run() {
    queue.submit({.recordings = {finish()}});
    queue.wait_idle();
  }

  void SetUp() override { encoders.emplace_back(context, cache); }

  Context context;
  BuiltinKernels kernels{context};
  BoCache cache{context.connection()};
  LaunchState state{context};
  Descriptor bound;
  std::deque<Bo> buffers;
  std::deque<Encoder> encoders;
  Queue queue{context};
};

}  // namespace genvk::device

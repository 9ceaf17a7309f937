// The fixture of tests in which the kernel disturbs a process's second batch.
#pragma once

#include "tests/system/icd/harness/device_test.h"

namespace genvk::icd {

class LostBatchTest : public DeviceTest {
 protected:
  LostBatchTest() { validate = false; }

  /// Runs the first batch, and leaves the command buffer ready for the second.
  TestBuffer count_once() {
    const TestBuffer count = make_buffer({0});
    bind_shader("layout(binding = 0) buffer Count { uint n; }; void main() { ++n; }", {count});
    vkCmdDispatch(commands, 1, 1, 1);
    run();
    EXPECT_EQ(count.data()[0], 1);
    return count;
  }
};

}  // namespace genvk::icd

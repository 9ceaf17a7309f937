// What stands between the loader and each entry point, so that no exception leaves the library, and
// no entry point depends on its caller's floating-point environment or changes it.
#pragma once

#include <type_traits>

#include "icd/command_buffer.h"
#include "icd/error.h"
#include "support/float_environment.h"

namespace genvk::icd {

/// Reports the exception being handled in the way that the entry point's signature allows.
template <typename Result, typename First>
Result report_failure([[maybe_unused]] First first) noexcept {
  const VkResult result = report_current_exception();
  if constexpr (std::is_same_v<First, VkCommandBuffer>) from_handle(first)->fail(result);
  if constexpr (std::is_same_v<Result, VkResult>) {
    return result;
  } else {
    return Result();
  }
}

template <auto Function>
struct Guarded;

template <auto Function, auto... Others>
inline constexpr bool kIsAmong = (std::is_same_v<Guarded<Function>, Guarded<Others>> || ...);

// Saving the whole environment takes as long as some commands do, so those that are recorded for
// every dispatch save no more of it than they can touch.
template <auto Function>
inline constexpr bool kUsesNoFloats =
    kIsAmong<Function, api::CmdBindPipeline, api::CmdBindDescriptorSets, api::CmdPushConstants,
             api::CmdPipelineBarrier, api::CmdPipelineBarrier2>;
template <auto Function>
inline constexpr bool kUsesOnlySse =
    kIsAmong<Function, api::CmdDispatch, api::CmdDispatchBase, api::CmdDispatchIndirect,
             api::CmdPushDescriptorSetKHR, api::CmdPushDescriptorSetWithTemplateKHR,
             api::UpdateDescriptorSets, api::UpdateDescriptorSetWithTemplate>;

struct CallersEnvironment {};

template <auto Function>
using FloatEnvironmentOf = std::conditional_t<
    kUsesNoFloats<Function>, CallersEnvironment,
    std::conditional_t<kUsesOnlySse<Function>, DefaultSseEnvironment, DefaultFloatEnvironment>>;

template <typename Result, typename First, typename... Rest, Result (*Function)(First, Rest...)>
struct Guarded<Function> {
  static Result call(First first, Rest... rest) noexcept {
    if constexpr (std::is_same_v<First, VkCommandBuffer> && std::is_void_v<Result>) {
      // A command that failed may have left half of its state for the next.
      if (from_handle(first)->has_failed()) [[unlikely]]
        return;
    }
    [[maybe_unused]] const FloatEnvironmentOf<Function> environment{};
    try {
      return Function(first, rest...);
    } catch (...) {
      return report_failure<Result>(first);
    }
  }
};

/// A core command that has no use without a graphics queue or a feature that we lack.
template <typename Signature>
struct Refused;

template <typename Result, typename First, typename... Rest>
struct Refused<Result (*)(First, Rest...)> {
  static Result refuse(First /*first*/, Rest... /*rest*/) {
    throw Error(VK_ERROR_FEATURE_NOT_PRESENT,
                "graphics, sparse binding and Y'CbCr commands are not supported");
  }
  static constexpr auto call = Guarded<refuse>::call;
};

}  // namespace genvk::icd

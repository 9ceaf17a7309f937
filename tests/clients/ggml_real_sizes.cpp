// ggml's operators at the widths of real models, with enough rows to fill the GPU a few times.
#include <map>
#include <stdexcept>
#include <vector>

#include "tests/clients/ggml_cases.h"

namespace {

using Build = std::function<ggml_tensor*(ggml_context*)>;
using Builds = std::map<std::string, Build>;

constexpr int64_t kWidth = 2048;
constexpr int64_t kTokens = 24;
constexpr int64_t kHead = 64;
constexpr float kEpsilon = 1e-5F;
/// Vulkan allows sines and cosines an error of 2^-11, and half floats round by as much.
constexpr double kOperatorError = 1e-6;

ggml_tensor* floats(ggml_context* c, int64_t x, int64_t y = 1, int64_t z = 1, int64_t w = 1) {
  return tensor(c, GGML_TYPE_F32, x, y, z, w);
}

/// The activations of a short prompt.
ggml_tensor* rows(ggml_context* c, int64_t count = kTokens) { return floats(c, kWidth, count); }

/// Enough for an operator that gives each row a workgroup of one or two threads.
ggml_tensor* many_rows(ggml_context* c) { return floats(c, 512, 384); }

/// The scores of 16 heads for 24 queries.
ggml_tensor* scores(ggml_context* c) { return floats(c, 512, kTokens, 16); }

ggml_tensor* image(ggml_context* c, int64_t size = 56, int64_t channels = 16) {
  return floats(c, size, size, channels);
}

ggml_tensor* rope(ggml_context* c, ggml_type type, int mode, float extension = 0) {
  return ggml_rope_ext(c, tensor(c, type, kHead, 32, kTokens), tensor(c, GGML_TYPE_I32, kTokens),
                       nullptr, kHead, mode, 4096, 10000, extension != 0 ? 0.25F : 1, extension, 1,
                       32, 1);
}

Builds elementwise_operators() {
  const auto unary = [](auto apply) { return [=](ggml_context* c) { return apply(c, rows(c)); }; };
  const auto gated = [](auto apply) {
    return [=](ggml_context* c) { return apply(c, floats(c, 2 * kWidth, kTokens)); };
  };
  return {
      {"silu", unary(ggml_silu)},
      {"gelu", unary(ggml_gelu)},
      {"gelu_erf", unary(ggml_gelu_erf)},
      {"tanh", unary(ggml_tanh)},
      {"hardswish", unary(ggml_hardswish)},
      {"softplus", unary(ggml_softplus)},
      {"sin", unary(ggml_sin)},
      {"sqr", unary(ggml_sqr)},
      {"swiglu", gated(ggml_swiglu)},
      {"geglu", gated(ggml_geglu)},
      {"geglu_erf", gated(ggml_geglu_erf)},
      {"swiglu_oai", [](auto* c) { return ggml_swiglu_oai(c, rows(c), rows(c), 1.702F, 7); }},
      {"scale", [](auto* c) { return ggml_scale_bias(c, rows(c), 1.5F, 0.25F); }},
      {"add", [](auto* c) { return ggml_add(c, rows(c), rows(c)); }},
      {"mul_broadcast", [](auto* c) { return ggml_mul(c, rows(c), rows(c, 1)); }},
      {"sub_broadcast", [](auto* c) { return ggml_sub(c, rows(c), floats(c, 1, kTokens)); }},
      {"silu_back", [](auto* c) { return ggml_silu_back(c, rows(c), rows(c)); }},
      {"rope", [](auto* c) { return rope(c, GGML_TYPE_F32, GGML_ROPE_TYPE_NORMAL); }},
      {"rope_neox_yarn", [](auto* c) { return rope(c, GGML_TYPE_F32, GGML_ROPE_TYPE_NEOX, 1); }},
      {"rope_neox_f16", [](auto* c) { return rope(c, GGML_TYPE_F16, GGML_ROPE_TYPE_NEOX); }},
      {"timestep_embedding",
       [](auto* c) { return ggml_timestep_embedding(c, floats(c, 64), 1280, 10000); }},
  };
}

Builds row_operators() {
  return {
      {"norm", [](auto* c) { return ggml_norm(c, rows(c), kEpsilon); }},
      {"rms_norm", [](auto* c) { return ggml_rms_norm(c, rows(c), kEpsilon); }},
      {"rms_norm_mul",
       [](auto* c) { return ggml_mul(c, ggml_rms_norm(c, rows(c), kEpsilon), rows(c, 1)); }},
      {"rms_norm_back", [](auto* c) { return ggml_rms_norm_back(c, rows(c), rows(c), kEpsilon); }},
      {"l2_norm", [](auto* c) { return ggml_l2_norm(c, rows(c), kEpsilon); }},
      {"group_norm", [](auto* c) { return ggml_group_norm(c, image(c, 32, 128), 32, kEpsilon); }},
      {"soft_max", [](auto* c) { return ggml_soft_max(c, scores(c)); }},
      {"soft_max_wide", [](auto* c) { return ggml_soft_max(c, floats(c, 4096, kTokens)); }},
      {"soft_max_masked",
       [](auto* c) {
         return ggml_soft_max_ext(c, scores(c), tensor(c, GGML_TYPE_F16, 512, kTokens), 0.125F, 8);
       }},
      {"soft_max_back",
       [](auto* c) { return ggml_soft_max_ext_back(c, many_rows(c), many_rows(c), 1, 0); }},
      {"sum_rows", [](auto* c) { return ggml_sum_rows(c, many_rows(c)); }},
      {"cumsum", [](auto* c) { return ggml_cumsum(c, floats(c, 512, 128)); }},
      {"argmax", [](auto* c) { return ggml_argmax(c, many_rows(c)); }},
      {"argsort_64",
       [](auto* c) { return ggml_argsort(c, floats(c, 64, 256), GGML_SORT_ORDER_DESC); }},
      {"argsort_1024",
       [](auto* c) { return ggml_argsort(c, floats(c, 1024, 12), GGML_SORT_ORDER_DESC); }},
  };
}

Builds moving_operators() {
  return {
      {"transpose", [](auto* c) { return ggml_cont(c, ggml_transpose(c, floats(c, 256, 256))); }},
      {"permute",
       [](auto* c) {
         return ggml_cont(c, ggml_permute(c, floats(c, kHead, kTokens, 32), 0, 2, 1, 3));
       }},
      {"to_f16", [](auto* c) { return ggml_cast(c, rows(c), GGML_TYPE_F16); }},
      {"to_bf16", [](auto* c) { return ggml_cast(c, rows(c), GGML_TYPE_BF16); }},
      {"concat", [](auto* c) { return ggml_concat(c, rows(c, 12), rows(c, 12), 0); }},
      {"repeat", [](auto* c) { return ggml_repeat(c, rows(c, 2), rows(c)); }},
      {"repeat_back", [](auto* c) { return ggml_repeat_back(c, rows(c), rows(c, 6)); }},
      {"pad", [](auto* c) { return ggml_pad(c, image(c), 2, 2, 0, 0); }},
      {"roll", [](auto* c) { return ggml_roll(c, image(c), 3, -3, 0, 0); }},
      {"tri", [](auto* c) { return ggml_tri(c, image(c), GGML_TRI_TYPE_LOWER); }},
      {"diag_mask", [](auto* c) { return ggml_soft_max(c, ggml_diag_mask_inf(c, image(c), 4)); }},
      {"add_id",
       [](auto* c) {
         return ggml_add_id(c, floats(c, kWidth, 4, 8), rows(c, 512),
                            tensor(c, GGML_TYPE_I32, 4, 8));
       }},
  };
}

Builds image_operators() {
  const auto upscale = [](ggml_scale_mode mode) {
    return [=](ggml_context* c) { return ggml_interpolate(c, image(c, 28), 56, 56, 16, 1, mode); };
  };
  const auto pool = [](ggml_op_pool how) {
    return
        [=](ggml_context* c) { return ggml_pool_2d(c, image(c, 56, 32), how, 3, 3, 2, 2, 1, 1); };
  };
  const auto convolve = [](ggml_type type, int size) {
    return [=](ggml_context* c) {
      return ggml_conv_2d_direct(c, tensor(c, type, size, size, size == 1 ? 128 : 16, 64),
                                 image(c, 56, size == 1 ? 128 : 16), 1, 1, size / 2, size / 2, 1,
                                 1);
    };
  };
  return {
      {"upscale_nearest", upscale(GGML_SCALE_MODE_NEAREST)},
      {"upscale_bilinear", upscale(GGML_SCALE_MODE_BILINEAR)},
      {"upscale_bicubic", upscale(GGML_SCALE_MODE_BICUBIC)},
      {"pool_max", pool(GGML_OP_POOL_MAX)},
      {"conv_3x3", convolve(GGML_TYPE_F32, 3)},
      {"conv_1x1_f16", convolve(GGML_TYPE_F16, 1)},
      {"conv_depthwise",
       [](auto* c) {
         return ggml_conv_2d_dw_direct(c, floats(c, 3, 3, 1, 16), image(c), 1, 1, 1, 1, 1, 1);
       }},
      {"conv_transposed",
       [](auto* c) {
         return ggml_conv_transpose_2d_p0(c, tensor(c, GGML_TYPE_F16, 2, 2, 64, 32),
                                          image(c, 28, 32), 2);
       }},
      {"conv_transposed_1d",
       [](auto* c) {
         return ggml_conv_transpose_1d(c, floats(c, 8, 48, 32), floats(c, 128, 32), 4, 0, 1);
       }},
  };
}

Builds recurrent_operators() {
  constexpr int64_t kHeads = 32;
  constexpr int64_t kSteps = 4;
  constexpr int64_t kSequences = 2;
  const auto steps = [](ggml_context* c) { return floats(c, kHead, kHeads, kSteps * kSequences); };
  const auto state = [](ggml_context* c) { return floats(c, kHead * kHead * kHeads, kSequences); };
  return {
      {"ssm_conv",
       [](auto* c) {
         return ggml_ssm_conv(c, floats(c, kTokens + 3, kWidth), floats(c, 4, kWidth));
       }},
      {"rwkv6",
       [=](auto* c) {
         return ggml_rwkv_wkv6(c, steps(c), steps(c), steps(c), floats(c, kHead, kHeads), steps(c),
                               state(c));
       }},
      {"rwkv7",
       [=](auto* c) {
         return ggml_rwkv_wkv7(c, steps(c), steps(c), steps(c), steps(c), steps(c), steps(c),
                               state(c));
       }},
  };
}

ggml_type type_named(const std::string& name) {
  for (int type = 0; type < GGML_TYPE_COUNT; ++type) {
    const char* its_name = ggml_type_name(static_cast<ggml_type>(type));
    if (its_name != nullptr && name == its_name) return static_cast<ggml_type>(type);
  }
  throw std::runtime_error("ggml has no type " + name);
}

/// As in llama.cpp, four heads of queries share a head of keys, and the sums are in single
/// precision.
ggml_tensor* attention(ggml_context* c, ggml_type type, int head, int queries, int keys,
                       int heads) {
  ggml_tensor* result = ggml_flash_attn_ext(c, floats(c, head, queries, heads),
                                            tensor(c, type, head, keys, heads / 4),
                                            tensor(c, type, head, keys, heads / 4),
                                            tensor(c, GGML_TYPE_F16, keys, queries), 0.125F, 0, 0);
  ggml_flash_attn_ext_set_prec(result, GGML_PREC_F32);
  return result;
}

Case typed_case(const std::string& name, ggml_type type, const std::vector<int>& sizes) {
  constexpr int kExperts = 4;
  constexpr int kExpertsUsed = 2;
  if (name == "product" && sizes.size() == 3) {
    return {name, kProductError, [=](ggml_context* c) {
              return ggml_mul_mat(c, tensor(c, type, sizes[1], sizes[0]),
                                  floats(c, sizes[1], sizes[2]));
            }};
  }
  if (name == "experts" && sizes.size() == 3) {
    const auto build = [=](ggml_context* c) {
      return ggml_mul_mat_id(c, tensor(c, type, sizes[1], sizes[0], kExperts),
                             floats(c, sizes[1], 1, sizes[2]),
                             tensor(c, GGML_TYPE_I32, kExpertsUsed, sizes[2]));
    };
    return {name, kProductError, build, kExperts};
  }
  if (name == "attention" && sizes.size() == 4) {
    return {name, kProductError, [=](ggml_context* c) {
              return attention(c, type, sizes[0], sizes[1], sizes[2], sizes[3]);
            }};
  }
  if (name == "get_rows" && sizes.empty()) {
    const auto build = [=](ggml_context* c) {
      return ggml_get_rows(c, tensor(c, type, kWidth, 64), tensor(c, GGML_TYPE_I32, kTokens));
    };
    return {name, kOperatorError, build, 64};
  }
  throw std::runtime_error("no case " + name + " takes these sizes");
}

}  // namespace

Case real_size_case(std::span<const std::string> words) {
  if (words.empty()) throw std::runtime_error("--real needs the name of a case");
  if (words.size() > 1) {
    std::vector<int> sizes;
    for (const std::string& word : words.subspan(2)) sizes.push_back(std::stoi(word));
    return typed_case(words[0], type_named(words[1]), sizes);
  }
  for (const Builds& builds : {elementwise_operators(), row_operators(), moving_operators(),
                               image_operators(), recurrent_operators()}) {
    if (builds.contains(words[0])) return {words[0], kOperatorError, builds.at(words[0])};
  }
  throw std::runtime_error("no case is named " + words[0]);
}

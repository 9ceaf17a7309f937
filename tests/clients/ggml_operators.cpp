// Runs ggml's operators on its Vulkan and CPU back ends, and compares them as ggml's own tests do:
// by the mean squared error over the mean square. An argument keeps the cases whose names hold it.
// `--real WORD...` runs one case of a real model's size instead, which ggml_cases.h describes.
#include <fmt/format.h>
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml-vulkan.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tests/clients/ggml_cases.h"

namespace {

void add_products(std::vector<Case>& cases) {
  for (const ggml_type type :
       {GGML_TYPE_F32,   GGML_TYPE_F16,     GGML_TYPE_BF16,   GGML_TYPE_Q1_0,  GGML_TYPE_Q4_0,
        GGML_TYPE_Q4_1,  GGML_TYPE_Q5_0,    GGML_TYPE_Q5_1,   GGML_TYPE_Q8_0,  GGML_TYPE_Q2_K,
        GGML_TYPE_Q3_K,  GGML_TYPE_Q4_K,    GGML_TYPE_Q5_K,   GGML_TYPE_Q6_K,  GGML_TYPE_IQ1_S,
        GGML_TYPE_IQ1_M, GGML_TYPE_IQ2_XXS, GGML_TYPE_IQ2_XS, GGML_TYPE_IQ2_S, GGML_TYPE_IQ3_XXS,
        GGML_TYPE_IQ3_S, GGML_TYPE_IQ4_NL,  GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4, GGML_TYPE_NVFP4}) {
    // One column takes the matrix-vector kernel, and twelve the tiled one.
    for (const int64_t columns : {1, 12}) {
      cases.push_back({fmt::format("mul_mat {} x{}", ggml_type_name(type), columns), kProductError,
                       [=](ggml_context* c) {
                         return ggml_mul_mat(c, tensor(c, type, 256, 20),
                                             tensor(c, GGML_TYPE_F32, 256, columns));
                       }});
    }
  }
}

void add_attention(std::vector<Case>& cases) {
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q8_0}) {
    for (const int64_t queries : {1, 8}) {
      cases.push_back({fmt::format("flash_attention {} x{}", ggml_type_name(type), queries),
                       kProductError, [=](ggml_context* c) {
                         return ggml_flash_attn_ext(
                             c, tensor(c, GGML_TYPE_F32, 64, queries, 2),
                             tensor(c, type, 64, 96, 2), tensor(c, type, 64, 96, 2),
                             tensor(c, GGML_TYPE_F16, 96, queries), 0.125F, 0, 0);
                       }});
    }
  }
}

void add_row_operators(std::vector<Case>& cases) {
  for (const int64_t length : {64, 1000}) {
    const auto add = [&](const char* name, double error, auto apply) {
      cases.push_back({fmt::format("{} {}", name, length), error, [=](ggml_context* c) {
                         return apply(c, tensor(c, GGML_TYPE_F32, length, 4, 2));
                       }});
    };
    add("soft_max", kSoftmaxError, ggml_soft_max);
    add("norm", kDefaultError, [](auto* c, auto* x) { return ggml_norm(c, x, 1e-6F); });
    add("rms_norm", kDefaultError, [](auto* c, auto* x) { return ggml_rms_norm(c, x, 1e-6F); });
    add("l2_norm", kDefaultError, [](auto* c, auto* x) { return ggml_l2_norm(c, x, 1e-6F); });
    add("group_norm", kDefaultError,
        [](auto* c, auto* x) { return ggml_group_norm(c, x, 2, 1e-6F); });
    add("argsort", 0, [](auto* c, auto* x) { return ggml_argsort(c, x, GGML_SORT_ORDER_DESC); });
    add("silu", kDefaultError, ggml_silu);
    add("gelu", kDefaultError, ggml_gelu);
    add("tanh", kDefaultError, ggml_tanh);
    add("relu", kDefaultError, ggml_relu);
    add("sigmoid", kDefaultError, ggml_sigmoid);
    add("exp", kDefaultError, ggml_exp);
    add("sqr", kDefaultError, ggml_sqr);
    add("sum_rows", kDefaultError, ggml_sum_rows);
    add("scale", kDefaultError, [](auto* c, auto* x) { return ggml_scale(c, x, 1.5F); });
    add("clamp", kDefaultError,
        [](auto* c, auto* x) { return ggml_clamp(c, ggml_dup(c, x), -0.5F, 0.5F); });
    add("add", kDefaultError,
        [](auto* c, auto* x) { return ggml_add(c, x, ggml_dup_tensor(c, x)); });
    add("mul", kDefaultError,
        [](auto* c, auto* x) { return ggml_mul(c, x, ggml_dup_tensor(c, x)); });
    add("concat", kDefaultError,
        [](auto* c, auto* x) { return ggml_concat(c, x, ggml_dup_tensor(c, x), 1); });
    add("pad", kDefaultError, [](auto* c, auto* x) { return ggml_pad(c, x, 3, 1, 0, 0); });
  }
}

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_products(cases);
  add_attention(cases);
  add_row_operators(cases);
  for (const ggml_type type : {GGML_TYPE_F32, GGML_TYPE_F16}) {
    for (const int mode : {0, GGML_ROPE_TYPE_NEOX}) {
      cases.push_back({fmt::format("rope {} mode {}", ggml_type_name(type), mode), kDefaultError,
                       [=](ggml_context* c) {
                         return ggml_rope(c, tensor(c, type, 64, 4, 6), tensor(c, GGML_TYPE_I32, 6),
                                          64, mode);
                       }});
    }
    cases.push_back(
        {fmt::format("im2col {}", ggml_type_name(type)), kDefaultError, [=](ggml_context* c) {
           return ggml_im2col(c, tensor(c, type, 3, 3, 2), tensor(c, GGML_TYPE_F32, 10, 10, 2), 1,
                              1, 1, 1, 1, 1, true, type);
         }});
  }
  return cases;
}

void fill_indices(ggml_tensor* input, int32_t limit, std::mt19937& random) {
  // Neighbours differ, as the experts that one token chooses must.
  std::vector<int32_t> order(limit);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::vector<int32_t> indices(ggml_nelements(input));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = order[i % limit];
  ggml_backend_tensor_set(input, indices.data(), 0, ggml_nbytes(input));
}

void fill_numbers(ggml_tensor* input, std::mt19937& random) {
  // Some types are slow to quantize, so their rows repeat after a prime number of them.
  constexpr int64_t kQuantizedRows = 23;
  const int64_t rows = ggml_is_quantized(input->type) && input->ne[0] >= 256
                           ? std::min(ggml_nrows(input), kQuantizedRows)
                           : ggml_nrows(input);
  // Distinct values, so that a sort has one right answer.
  std::vector<float> values(rows * input->ne[0]);
  for (size_t i = 0; i < values.size(); ++i) values[i] = 2.0F * i / values.size() - 1;
  std::ranges::shuffle(values, random);
  const std::vector<float> importance(input->ne[0], 1);
  std::vector<uint8_t> bytes(ggml_nbytes(input));
  const size_t period = ggml_quantize_chunk(input->type, values.data(), bytes.data(), 0, rows,
                                            input->ne[0], importance.data());
  for (size_t i = period; i < bytes.size(); ++i) bytes[i] = bytes[i - period];
  ggml_backend_tensor_set(input, bytes.data(), 0, bytes.size());
}

std::vector<double> contents(const ggml_tensor* result) {
  std::vector<uint8_t> bytes(ggml_nbytes(result));
  ggml_backend_tensor_get(result, bytes.data(), 0, bytes.size());
  ggml_tensor on_host = *result;
  on_host.data = bytes.data();
  std::vector<double> values(ggml_nelements(result));
  for (size_t i = 0; i < values.size(); ++i) values[i] = ggml_get_f32_1d(&on_host, i);
  return values;
}

bool keep_error(int /*index*/, ggml_tensor* actual, ggml_tensor* expected, void* error) {
  const std::vector<double> a = contents(actual);
  const std::vector<double> b = contents(expected);
  const auto squared_difference = [](double x, double y) { return (x - y) * (x - y); };
  *static_cast<double*>(error) =
      std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus{}, squared_difference) /
      std::inner_product(b.begin(), b.end(), b.begin(), 0.0);
  return true;
}

/// The error of the case's last node. NaN if the GPU's back end would leave it to the CPU.
double run(const Case& test, ggml_backend_t gpu, ggml_backend_t cpu) {
  ggml_context* context =
      ggml_init({16 * ggml_tensor_overhead() + ggml_graph_overhead(), nullptr, true});
  ggml_tensor* result = test.build(context);
  double error = std::numeric_limits<double>::quiet_NaN();
  if (ggml_backend_supports_op(gpu, result)) {
    ggml_backend_buffer_t memory = ggml_backend_alloc_ctx_tensors(context, gpu);
    std::mt19937 random(1);
    for (ggml_tensor* input = ggml_get_first_tensor(context); input != nullptr;
         input = ggml_get_next_tensor(context, input)) {
      if (input->op != GGML_OP_NONE) continue;
      if (input->type == GGML_TYPE_I32) {
        fill_indices(input, test.index_limit, random);
      } else {
        fill_numbers(input, random);
      }
    }
    ggml_cgraph* graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    ggml_backend_compare_graph_backend(gpu, cpu, graph, keep_error, &error, &result, 1);
    ggml_backend_buffer_free(memory);
  }
  ggml_free(context);
  return error;
}

std::vector<Case> chosen_cases(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return all_cases();
  if (arguments[0] == "--real") return {real_size_case(std::span(arguments).subspan(1))};
  std::vector<Case> cases = all_cases();
  std::erase_if(
      cases, [&](const Case& each) { return each.name.find(arguments[0]) == std::string::npos; });
  return cases;
}

}  // namespace

int main(int argc, char** argv) try {
  ggml_backend_t gpu = ggml_backend_vk_init(0);
  ggml_backend_t cpu = ggml_backend_cpu_init();
  ggml_backend_cpu_set_n_threads(cpu, 1);
  int passed = 0;
  int failed = 0;
  for (const Case& test : chosen_cases({argv + 1, argv + argc})) {
    const double error = run(test, gpu, cpu);
    const bool passes = error <= test.max_error;
    ++(passes ? passed : failed);
    fmt::print("{} {}: error {:.2g}\n", passes ? "PASS" : "FAIL", test.name, error);
  }
  ggml_backend_free(cpu);
  ggml_backend_free(gpu);
  fmt::print("{} cases agree, {} differ\n", passed, failed);
  return failed == 0 && passed != 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

// Takes a common factor out of a chain of multiply-adds, where the sum that remains can be shared:
//
//   a * s + b * s + c * s   =>   (a + b + c) * s
//   a * t + b * t + c * t   =>   (a + b + c) * t
//
// One chain alone gains nothing, so a first walk counts how often each set of cofactors occurs in a
// block, and a second rebuilds the chains that have a set which occurs again. Products of quantized
// weights have this form, since every row applies its own offset to the same inputs. Vulkan allows
// distributivity unless an operation is NoContraction.

#include "gen_ir/optimize/values/factor_products.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "gen_ir/core/edits.h"

namespace genvk::ir {

namespace {

/// A chain is rebuilt at its end, which lengthens the live ranges of this many terms at most.
constexpr size_t kMaxTerms = 16;

/// A set of cofactors in one block.
struct Sum {
  uint32_t occurrences = 0;
  /// Null until it is built.
  Value value;
};

/// `factor` times the sum of `cofactors`, which are sorted Value indices. `sum` is null for one.
struct Product {
  Value factor;
  std::vector<uint32_t> cofactors;
  Sum* sum = nullptr;

  bool is_shared() const { return sum != nullptr && sum->occurrences > 1; }
};

struct Chain {
  Value root;
  /// What the products are added to, or null.
  Value addend;
  std::vector<Product> products;
};

class Factoring {
 public:
  explicit Factoring(Function& function) : function_(function) {}

  /// The walk goes backwards, so it meets the end of each chain first.
  void run() {
    uint32_t block = 0;
    for (Value value : function_) block_of_[value] = block += has(function_.op(value), kMarker);
    for (Value value = function_.last(); value; value = function_.previous(value)) {
      if (is_inexact(value, Op::FFma) && is_taken_.get(value) == 0) collect(value);
    }
    for (auto chain = chains_.rbegin(); chain != chains_.rend(); ++chain) {
      if (std::ranges::any_of(chain->products, &Product::is_shared)) rebuild(*chain);
    }
  }

 private:
  using Term = std::array<Value, 2>;

  bool is_inexact(Value value, Op op) const {
    return function_.op(value) == op && function_.type(value) == Type::B32 &&
           !function_[value].has_flag(kExact);
  }

  /// Several constants for one factor are the parts of one number, such as pi in the reduction of
  /// an angle. Their sum would round away the precision that they were split to keep.
  bool has_constant(const Product& product) const {
    return std::ranges::any_of(product.cofactors,
                               [&](uint32_t index) { return function_.is_constant(Value{index}); });
  }

  /// Fills `terms_` with the products of the chain that ends at `root`, and returns its addend.
  Value flatten(Value root) {
    terms_.clear();
    Value link = root;
    do {
      is_taken_[link] = 1;
      terms_.push_back({function_.operand(link, 0), function_.operand(link, 1)});
      link = function_.op(link) == Op::FFma ? function_.operand(link, 2) : Value{};
    } while (link && terms_.size() < kMaxTerms &&
             (is_inexact(link, Op::FFma) || is_inexact(link, Op::FMul)) &&
             function_.has_one_use(link) && block_of_.get(link) == block_of_.get(root));
    return link;
  }

  void collect(Value root) {
    Chain chain{root, flatten(root)};
    bool repeats = false;
    for (const Term& term : terms_) {
      for (Value factor : term) repeats |= ++occurrences_[factor] > 1;
    }
    for (size_t i = terms_.size(); repeats && i-- > 0;) {
      auto [factor, cofactor] = terms_[i];
      if (occurrences_[cofactor] > occurrences_[factor]) std::swap(factor, cofactor);
      auto product = std::ranges::find(chain.products, factor, &Product::factor);
      if (product == chain.products.end()) product = chain.products.insert(product, {factor});
      product->cofactors.push_back(cofactor.index);
    }
    for (const Term& term : terms_) occurrences_[term[0]] = occurrences_[term[1]] = 0;
    for (Product& product : chain.products) {
      if (product.cofactors.size() == 1 || has_constant(product)) continue;
      std::ranges::sort(product.cofactors);
      product.sum = &sums_[{block_of_.get(root), product.cofactors}];
      ++product.sum->occurrences;
    }
    if (repeats) chains_.push_back(std::move(chain));
  }

  Value sum_of(const Product& product) {
    Value& total = product.sum->value;
    if (total) return total;
    for (uint32_t index : product.cofactors)
      total = total ? b_(Op::FAdd, total, Value{index}) : Value{index};
    return total;
  }

  /// The root is changed in place, because another chain may have it as an operand.
  void rebuild(const Chain& chain) {
    b_.stand_in_for(chain.root);
    terms_.clear();
    for (const Product& product : chain.products) {
      if (product.is_shared()) {
        terms_.push_back({sum_of(product), product.factor});
        continue;
      }
      for (uint32_t index : product.cofactors) terms_.push_back({Value{index}, product.factor});
    }
    Value total = chain.addend;
    for (const auto& [x, y] : std::span(terms_).first(terms_.size() - 1))
      total = b_(total ? Op::FFma : Op::FMul, x, y, total);
    const std::array operands{terms_.back()[0], terms_.back()[1], total};
    function_[chain.root].op = total ? Op::FFma : Op::FMul;
    function_.set_operands(chain.root, std::span(operands).first(total ? 3 : 2));
  }

  Function& function_;
  Builder b_{function_};
  ValueMap<uint32_t> block_of_{function_};
  /// Whether the value is a link of a chain that has been collected.
  ValueMap<uint8_t> is_taken_{function_};
  /// How often the value is a factor in the current chain.
  ValueMap<uint8_t> occurrences_{function_};
  std::vector<Term> terms_;
  /// From the last to the first.
  std::vector<Chain> chains_;
  /// By block and cofactors.
  std::map<std::pair<uint32_t, std::vector<uint32_t>>, Sum> sums_;
};

}  // namespace

void factor_products(Shader& shader) {
  // A sum of cofactors may overflow where no product does.
  if ((shader.preserve_signed_zero_inf_nan & size_in_bytes(Type::B32)) == 0)
    Factoring(shader.function).run();
}

}  // namespace genvk::ir

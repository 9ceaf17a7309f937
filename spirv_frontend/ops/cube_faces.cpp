// The kernel does the sampler's part of Vulkan's "Cube Map Face Selection" and "Cube Map Edge
// Handling". A sample reads the face that its direction hits. A gather makes a direction for each
// of its four texels, and fetches from the face that each hits, which past an edge is the
// neighbour.

#include "spirv_frontend/ops/cube_faces.h"

#include <array>

#include "spirv_frontend/math/scalar_math.h"

namespace genvk::spirv {
namespace {

using Direction = std::array<Real, 3>;

/// Half a texel of the widest image. A point that stays this far inside its face is the same in
/// every wrap mode.
constexpr double kMargin = 0.5 / 16384;

/// The face that a direction hits. In a tie, z wins over y, and y over x.
class Face {
 public:
  explicit Face(const Direction& p)
      : p_(p),
        is_z_(abs(p[2]).apply(Op::FGe, max(abs(p[0]), abs(p[1])))),
        is_y_over_x_(abs(p[1]).apply(Op::FGe, abs(p[0]))),
        major_(by_axis(p[0], p[1], p[2])),
        is_negative_(major_ < 0.0) {}

  /// The number of the face, from 0 to 5.
  Real index() const {
    const Real positive = by_axis(major_.like(0), major_.like(2), major_.like(4));
    return select(is_negative_, positive + 1, positive);
  }
  /// The direction's components along the face's two axes, and out through it.
  Real across() const { return by_axis(-flip(p_[2]), p_[0], flip(p_[0])); }
  Real down() const { return by_axis(-p_[1], flip(p_[2]), -p_[1]); }
  Real outward() const { return abs(major_); }
  /// Turns across() or down() into a coordinate from 0 to 1.
  Real normalize(Real component) const { return component / outward() * 0.5 + 0.5; }

  /// The direction that has these components for this face.
  Direction direction_of(Real across, Real down, Real outward) const {
    return {by_axis(flip(outward), across, flip(across)), by_axis(-down, flip(outward), -down),
            by_axis(-flip(across), flip(down), flip(outward))};
  }

 private:
  Real by_axis(Real x, Real y, Real z) const {
    return select(is_z_, z, select(is_y_over_x_, y, x));
  }
  /// Negates a component on the three negative faces.
  Real flip(Real component) const { return select(is_negative_, -component, component); }

  Direction p_;
  Value is_z_;
  Value is_y_over_x_;
  Real major_;
  Value is_negative_;
};

Face face_of(ir::Builder& b, std::span<const Value> coordinates) {
  return Face({Real(b, coordinates[0]), Real(b, coordinates[1]), Real(b, coordinates[2])});
}

Real size_of(ir::Builder& b, const Image& image, uint32_t axis) {
  return {b, b.emit(Op::UToF, ir::Type::B32, {image.query()[axis]})};
}

/// The layer of the cube's first face. The cube's index is rounded, and clamped to the array.
Real first_layer_of(ir::Builder& b, const Image& image, std::span<const Value> coordinates) {
  const Real zero(b, b.real(ir::Type::B32, 0));
  if (!image.type().is_arrayed) return zero;
  const Real layer = Real(b, coordinates[3]).apply(Op::FRoundEven) * kCubeFaces;
  return clamp(layer, zero, size_of(b, image, 2) - kCubeFaces);
}

}  // namespace

Scalars sample_cube_faces(Context& context, const Image& image, std::span<const Value> coordinates,
                          Value level) {
  const Face face = face_of(context.builder, coordinates);
  const auto inside = [&](Real component) {
    return clamp(face.normalize(component), component.like(kMargin), component.like(1 - kMargin));
  };
  const Real first_layer = first_layer_of(context.builder, image, coordinates);
  return image.sample(
      {.kind = ir::SampleKind::Level, .coordinates = 3},
      {inside(face.across()), inside(face.down()), first_layer + face.index(), level});
}

/// Directions are measured in half texels from the cube's centre here, so they are whole numbers,
/// and exact. On a face of `size` texels, texel i lies at 2i - (size - 1), and the face itself at
/// `size`.
Scalars gather_cube_faces(Context& context, const Image& image, std::span<const Value> coordinates,
                          uint32_t component) {
  ir::Builder& b = context.builder;
  const Face face = face_of(b, coordinates);
  const Real first_layer = first_layer_of(b, image, coordinates);
  const Real size = size_of(b, image, 0);
  const Real last = size - 1;
  const auto first_texel = [&](Real along) {
    return (face.normalize(along) * size - 0.5).apply(Op::FFloor) * 2 - last;
  };
  const Real left = first_texel(face.across());
  const Real top = first_texel(face.down());
  const auto integer = [&](Real x) { return b.emit(Op::FToS, ir::Type::B32, {x}); };
  // The clamp moves a texel that is past an edge onto the first row of the neighbouring face. Past
  // a corner, it gives one of the three texels that meet there.
  const auto index_of = [&](Real along) {
    return integer((clamp(along, -last, last) + last) * 0.5);
  };
  return context.generate(4, [&](uint32_t i) {
    // A gather starts at its lower left texel, and goes anticlockwise.
    const Real across = i == 1 || i == 2 ? left + 2 : left;
    const Face hit(face.direction_of(across, i < 2 ? top + 2 : top, size));
    return image.sample({.coordinates = 3},
                        {index_of(hit.across()), index_of(hit.down()),
                         integer(first_layer + hit.index()), b.u32(0)})[component];
  });
}

}  // namespace genvk::spirv

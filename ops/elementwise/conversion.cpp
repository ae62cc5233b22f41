// Between dtypes, and between complex numbers and their parts.

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>

#include "ops/elementwise/elementwise.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/placements.hpp"

namespace tessera {

using namespace ops;

namespace {

struct Cast {
  static constexpr std::string_view name = "cast";
  DType dtype;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    return {inputs[0].shape(), dtype};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [to = dtype](glsl::Invocation& in, const glsl::Index& at) {
      return narrow(in.read(0, at), to);
    };
    const bool decodes = op[0].dtype() == DType::Float16 && dtype == DType::Float32;
    return glsl::map_kernel(name, {.elementwise = true, .keeps_range = true, .decodes = decodes}, map);
  }
  static Placement place(const Signature& op, int input) { return in_place(op, input); }
};

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return dtype == DType::Complex64 ? complex(x, 0) : graph::make(Cast{dtype}, {x});
}

Tensor complex(const Operand& real, const Operand& imaginary) {
  const Operands parts = resolve({"complex", Domain::Reals}, std::array{real, imaginary});
  const Shape shape = broadcast_shape_of("complex", parts.tensors);
  const auto part = [&](const Tensor& x) { return broadcast_to(cast(x, DType::Float32), shape); };
  return graph::pair_complex(part(parts.tensors[0]), part(parts.tensors[1]));
}

Tensor real(const Tensor& x) { return is_complex(x) ? graph::real_part(x) : x; }
Tensor imag(const Tensor& x) {
  return is_complex(x) ? graph::imaginary_part(x) : zeros(x.engine(), x.shape(), x.dtype());
}
Tensor conj(const Tensor& x) { return is_complex(x) ? complex(real(x), -imag(x)) : x; }

OpEntries ops::conversion_entries() {
  Parameter dtype = dtype_choice();
  dtype.use = Parameter::Use::Required;
  return {
      {"cast",
       "Converts to another dtype",
       {dtype},
       [](First x, Rest a) -> OpResults { return cast(x, a.choice("dtype", DType::Float32)); }},
      binary<complex>("complex", "x + other * i"),
      unary<real>("real", "The real part"),
      unary<imag>("imag", "The imaginary part"),
      unary<conj>("conj", "The complex conjugate"),
  };
}

}  // namespace tessera

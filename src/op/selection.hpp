#pragma once

#include <cstdint>

#include "datatype/basic.hpp"
#include "op/arithmetic.hpp"
#include "op/kernel.hpp"

// From an operation and a number format to an instance of a kernel template. `Loops` is a family
// of kernels: `Loops::run<Operator, T, Parts>` handles elements of `Parts` numbers of type `T`.

namespace tutti::op {

/// The kernels that vectors can serve, each compiled from vector_kernels.cpp; null for the rest.
/// The standard allows the operation on the type.
Kernel find_baseline_kernel(Builtin builtin, datatype::Basic basic);
Kernel find_avx2_kernel(Builtin builtin, datatype::Basic basic);
Kernel find_avx512_kernel(Builtin builtin, datatype::Basic basic);

/// The rest: pairs, and numbers of unusual width.
Kernel find_scalar_kernel(Builtin builtin, datatype::Basic basic);

template <class Loops, class T, class Unsigned = T>
Kernel select_integer_kernel(Builtin builtin) {
  switch (builtin) {
    case Builtin::min: return Loops::template run<Minimum, T, 1>;
    case Builtin::max: return Loops::template run<Maximum, T, 1>;
    case Builtin::sum: return Loops::template run<Sum, Unsigned, 1>;
    case Builtin::prod: return Loops::template run<Product, Unsigned, 1>;
    case Builtin::band: return Loops::template run<BitwiseAnd, Unsigned, 1>;
    case Builtin::bor: return Loops::template run<BitwiseOr, Unsigned, 1>;
    case Builtin::bxor: return Loops::template run<BitwiseXor, Unsigned, 1>;
    case Builtin::land: return Loops::template run<Logical<BitwiseAnd>, Unsigned, 1>;
    case Builtin::lor: return Loops::template run<Logical<BitwiseOr>, Unsigned, 1>;
    case Builtin::lxor: return Loops::template run<Logical<BitwiseXor>, Unsigned, 1>;
    default: return nullptr;
  }
}

template <class Loops, Real T>
Kernel select_real_kernel(Builtin builtin, datatype::Category category) {
  if (category == datatype::Category::complex) {
    if (builtin == Builtin::sum) return Loops::template run<Sum, T, 2>;
    return Loops::template run<ComplexProduct, T, 2>;
  }
  switch (builtin) {
    case Builtin::min: return Loops::template run<Minimum, T, 1>;
    case Builtin::max: return Loops::template run<Maximum, T, 1>;
    case Builtin::sum: return Loops::template run<Sum, T, 1>;
    case Builtin::prod: return Loops::template run<Product, T, 1>;
    default: return nullptr;
  }
}

}  // namespace tutti::op

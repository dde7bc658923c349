#pragma once

#include <functional>
#include <optional>

#include "datatype/basic.hpp"
#include "datatype/datatype.hpp"

// The sequence of basic types in a type map. A pair type counts as its two members.

namespace tutti::datatype {

/// The signature of a type that is not homogeneous is a block for each of its `contents().types`.
struct SignatureBlock {
  const Datatype& type;
  Count length;
};
SignatureBlock block_of(const Datatype& type, std::size_t index);

/// MPI_Get_elements: how many basic elements the first `bytes` packed bytes of an array of `type`
/// hold. Nothing if the bytes end inside one.
std::optional<Count> elements_in(const Datatype& type, Count bytes);

/// MPI_Status_set_elements: the packed bytes of the first `elements` basic elements.
Count bytes_of_elements(const Datatype& type, Count elements);

/// Calls `visit(basic, length)` for the stretches of the signature of `count` elements, in order.
/// Neighbouring stretches are of different types.
void walk_signature(const Datatype& type, Count count,
                    const std::function<void(Basic, Count)>& visit);

}  // namespace tutti::datatype

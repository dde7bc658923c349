// Takes a datatype apart by the calls that made it.

#include "fortran/type_map.hpp"

#include <algorithm>

namespace tutti::fortran {
namespace {

bool is_predefined_combiner(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
         combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER ||
         combiner == MPI_COMBINER_VALUE_INDEX;
}

struct TypeEnvelope {
  explicit TypeEnvelope(MPI_Datatype type) {
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &combiner);
  }

  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count large_counts = 0;
  MPI_Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

/// The arguments of a constructor, which are read in their order. A large constructor has its
/// counts and addresses in one array.
class Contents {
 public:
  Contents(MPI_Datatype type, const TypeEnvelope& sizes)
      : types(sizes.types),
        integers_(sizes.integers),
        addresses_(sizes.addresses),
        large_(sizes.large_counts) {
    PMPI_Type_get_contents_c(type, sizes.integers, sizes.addresses, sizes.large_counts, sizes.types,
                             integers_.data(), addresses_.data(), large_.data(), types.data());
  }
  Contents(const Contents&) = delete;
  ~Contents() {
    for (const MPI_Datatype type : types) free_if_derived(type);
  }

  MPI_Count integer() { return integers_[next_integer_++]; }
  MPI_Count count() { return large_.empty() ? integer() : large_[next_wide_++]; }
  MPI_Count address() { return large_.empty() ? addresses_[next_wide_++] : count(); }

  std::vector<MPI_Count> array(MPI_Count length, MPI_Count (Contents::*next)()) {
    std::vector<MPI_Count> numbers(length);
    for (MPI_Count& number : numbers) number = (this->*next)();
    return numbers;
  }

  std::vector<MPI_Datatype> types;

 private:
  std::vector<int> integers_;
  std::vector<MPI_Aint> addresses_;
  std::vector<MPI_Count> large_;
  std::size_t next_integer_ = 0;
  std::size_t next_wide_ = 0;
};

/// One item of a datatype.
struct Item {
  explicit Item(MPI_Datatype type);

  Pieces pieces;
  MPI_Count extent = 0;
};

void add_piece(Pieces& pieces, const Piece& piece) {
  Piece* last = pieces.empty() ? nullptr : &pieces.back();
  if (last != nullptr && last->type == piece.type && !piece.is_padded &&
      last->offset + last->bytes == piece.offset) {
    last->bytes += piece.bytes;
  } else {
    pieces.push_back(piece);
  }
}

void add_items(Pieces& pieces, const Item& item, MPI_Count offset, MPI_Count count) {
  if (count == 0 || item.pieces.empty()) return;
  const Piece& first = item.pieces[0];
  const bool is_dense = item.pieces.size() == 1 && first.bytes == item.extent && !first.is_padded;
  for (MPI_Count index = 0; index < (is_dense ? 1 : count); ++index) {
    for (Piece piece : item.pieces) {
      piece.offset += offset + index * item.extent;
      if (is_dense) piece.bytes *= count;
      add_piece(pieces, piece);
    }
  }
}

Pieces vector_pieces(Contents& contents, bool in_bytes) {
  const Item old(contents.types[0]);
  const MPI_Count count = contents.count();
  const MPI_Count length = contents.count();
  const MPI_Count stride = in_bytes ? contents.address() : contents.count() * old.extent;
  Pieces pieces;
  for (MPI_Count index = 0; index < count; ++index) add_items(pieces, old, index * stride, length);
  return pieces;
}

/// Also of a struct, which has a type for each block.
Pieces indexed_pieces(Contents& contents, bool has_one_length, bool in_bytes) {
  const MPI_Count count = contents.count();
  const auto lengths = contents.array(has_one_length ? 1 : count, &Contents::count);
  const auto places = contents.array(count, in_bytes ? &Contents::address : &Contents::count);
  const std::vector<Item> olds(contents.types.begin(), contents.types.end());
  Pieces pieces;
  for (MPI_Count index = 0; index < count; ++index) {
    const Item& old = olds[olds.size() == 1 ? 0 : index];
    add_items(pieces, old, places[index] * (in_bytes ? 1 : old.extent),
              lengths[has_one_length ? 0 : index]);
  }
  return pieces;
}

/// Of the `size` indices along one axis of an array, `length` from `start` on and in each `period`.
struct Axis {
  MPI_Count size;
  MPI_Count start;
  MPI_Count length;
  MPI_Count period;
};

Pieces array_pieces(MPI_Datatype element, std::vector<Axis> axes, MPI_Count order) {
  if (order == MPI_ORDER_C) std::ranges::reverse(axes);
  Item inner(element);
  for (const Axis& axis : axes) {
    Pieces outer;
    for (MPI_Count index = axis.start; index < axis.size; index += axis.period) {
      add_items(outer, inner, index * inner.extent, std::min(axis.length, axis.size - index));
    }
    inner.pieces = std::move(outer);
    inner.extent *= axis.size;
  }
  return std::move(inner.pieces);
}

Pieces subarray_pieces(Contents& contents) {
  std::vector<Axis> axes(contents.integer());
  for (Axis& axis : axes) axis.period = axis.size = contents.count();
  for (Axis& axis : axes) axis.length = contents.count();
  for (Axis& axis : axes) axis.start = contents.count();
  return array_pieces(contents.types[0], axes, contents.integer());
}

Pieces darray_pieces(Contents& contents) {
  MPI_Count processes = contents.integer();
  const MPI_Count rank = contents.integer();
  std::vector<Axis> axes(contents.integer());
  for (Axis& axis : axes) axis.size = contents.count();
  const auto distributions = contents.array(std::ssize(axes), &Contents::integer);
  const auto arguments = contents.array(std::ssize(axes), &Contents::integer);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    Axis& axis = axes[index];
    const MPI_Count across = contents.integer();
    processes /= across;
    if (distributions[index] == MPI_DISTRIBUTE_NONE) {
      axis = {axis.size, 0, axis.size, axis.size};
      continue;
    }
    const MPI_Count by_default =
        distributions[index] == MPI_DISTRIBUTE_BLOCK ? (axis.size + across - 1) / across : 1;
    axis.length = arguments[index] == MPI_DISTRIBUTE_DFLT_DARG ? by_default : arguments[index];
    axis.start = rank / processes % across * axis.length;
    axis.period = across * axis.length;
  }
  return array_pieces(contents.types[0], axes, contents.integer());
}

Pieces derived_pieces(int combiner, Contents& contents) {
  switch (combiner) {
    case MPI_COMBINER_CONTIGUOUS: return pieces_of({{0, contents.count(), contents.types[0]}});
    case MPI_COMBINER_VECTOR: return vector_pieces(contents, false);
    case MPI_COMBINER_HVECTOR: return vector_pieces(contents, true);
    case MPI_COMBINER_INDEXED: return indexed_pieces(contents, false, false);
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT: return indexed_pieces(contents, false, true);
    case MPI_COMBINER_INDEXED_BLOCK: return indexed_pieces(contents, true, false);
    case MPI_COMBINER_HINDEXED_BLOCK: return indexed_pieces(contents, true, true);
    case MPI_COMBINER_SUBARRAY: return subarray_pieces(contents);
    case MPI_COMBINER_DARRAY: return darray_pieces(contents);
    default: return Item(contents.types[0]).pieces;  // A duplicate, or resized.
  }
}

Item::Item(MPI_Datatype type) {
  MPI_Count lower_bound = 0;
  PMPI_Type_get_extent_c(type, &lower_bound, &extent);
  const TypeEnvelope envelope(type);
  if (is_predefined_combiner(envelope.combiner)) {
    MPI_Count bytes = 0;
    PMPI_Type_get_true_extent_c(type, &lower_bound, &bytes);
    if (bytes > 0) pieces.push_back({0, bytes, type, bytes, bytes != extent});
    return;
  }
  Contents contents(type, envelope);
  pieces = derived_pieces(envelope.combiner, contents);
}

}  // namespace

void free_if_derived(MPI_Datatype type) {
  if (!is_predefined_combiner(TypeEnvelope(type).combiner)) PMPI_Type_free(&type);
}

Pieces pieces_of(const Blocks& blocks) {
  Pieces pieces;
  for (auto block = blocks.begin(); block != blocks.end();) {
    const MPI_Datatype type = block->type;
    for (const Item item(type); block != blocks.end() && block->type == type; ++block) {
      add_items(pieces, item, block->offset, block->count);
    }
  }
  return pieces;
}

}  // namespace tutti::fortran

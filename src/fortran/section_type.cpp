#include "fortran/section_type.hpp"

#include <map>
#include <tuple>

#include "fortran/type_map.hpp"

namespace tutti::fortran {
namespace {

/// The blocks of a struct, and the datatypes that were made for them.
class StructBuilder {
 public:
  StructBuilder() = default;
  StructBuilder(const StructBuilder&) = delete;
  ~StructBuilder() {
    for (auto& [arguments, type] : vectors_) PMPI_Type_free(&type);
  }

  MPI_Datatype vector(MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype old) {
    const auto [entry, is_new] = vectors_.try_emplace({count, length, stride, old});
    if (is_new) PMPI_Type_create_hvector_c(count, length, stride, old, &entry->second);
    return entry->second;
  }

  void add(MPI_Count place, MPI_Count length, MPI_Datatype type) {
    places_.push_back(place);
    lengths_.push_back(length);
    types_.push_back(type);
  }

  MPI_Datatype commit() const {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    PMPI_Type_create_struct_c(std::ssize(types_), lengths_.data(), places_.data(), types_.data(),
                              &made);
    PMPI_Type_commit(&made);
    return made;
  }

 private:
  std::vector<MPI_Count> places_;
  std::vector<MPI_Count> lengths_;
  std::vector<MPI_Datatype> types_;
  std::map<std::tuple<MPI_Count, MPI_Count, MPI_Count, MPI_Datatype>, MPI_Datatype> vectors_;
};

/// Whether every item lies within one run of the section.
bool items_fit_runs(const Section& section, MPI_Count count, const Footprint& items) {
  return items.extent > 0 && section.run % items.extent == 0 && items.end <= count * items.extent;
}

/// The first `count` items of the section: as many whole turns of each loop as there is room for,
/// from the outermost, and then a part of a run.
MPI_Datatype type_of_items(const Section& section, MPI_Count count, MPI_Datatype item,
                           MPI_Count extent) {
  StructBuilder builder;
  // One turn of each loop, and its number of items.
  std::vector<MPI_Count> items{section.run / extent};
  std::vector<MPI_Datatype> turns{builder.vector(1, items[0], 0, item)};
  for (int level = 1; level < section.depth; ++level) {
    const Section::Loop& inner = section.loops[level - 1];
    turns.push_back(builder.vector(inner.count, 1, inner.stride, turns.back()));
    items.push_back(items.back() * inner.count);
  }

  MPI_Count place = 0;
  for (std::size_t level = turns.size(); level-- > 0;) {
    const MPI_Count whole = count / items[level];
    const MPI_Count stride = section.loops[level].stride;
    if (whole > 0) builder.add(place, 1, builder.vector(whole, 1, stride, turns[level]));
    place += whole * stride;
    count %= items[level];
  }
  if (count > 0) builder.add(place, count, item);
  return builder.commit();
}

/// Null if an element spans a gap.
MPI_Datatype type_of_pieces(const Section& section, const Pieces& pieces) {
  StructBuilder builder;
  bool fits = true;
  for (const Piece& piece : pieces) {
    section.for_each_line(piece.offset, piece.bytes, [&](const Section::Line& line) {
      fits = fits && line.bytes % piece.element_bytes == 0;
      if (!fits) return;
      const MPI_Count length = line.bytes / piece.element_bytes;
      if (line.count == 1) return builder.add(line.place, length, piece.type);
      builder.add(line.place, 1, builder.vector(line.count, length, line.stride, piece.type));
    });
    if (!fits) return MPI_DATATYPE_NULL;
  }
  return builder.commit();
}

}  // namespace

MPI_Datatype section_type(const Section& section, const Block& block, const Footprint& items,
                          bool may_split) {
  if (items_fit_runs(section, block.count, items)) {
    return type_of_items(section, block.count, block.type, items.extent);
  }
  Pieces pieces = pieces_of({block});
  const MPI_Datatype type = type_of_pieces(section, pieces);
  if (type != MPI_DATATYPE_NULL || !may_split) return type;
  for (Piece& piece : pieces) piece = {piece.offset, piece.bytes, MPI_PACKED, 1};
  return type_of_pieces(section, pieces);
}

}  // namespace tutti::fortran

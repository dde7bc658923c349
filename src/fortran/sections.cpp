#include "fortran/sections.hpp"

#include <algorithm>
#include <vector>

namespace tutti::fortran {
namespace {

/// The bytes that some items of a datatype touch, and the distance between two of them.
struct Footprint {
  MPI_Count begin = 0;
  MPI_Count end = 0;
  MPI_Count extent = 0;
};

/// Empty for arguments that move no data, or that the C function will refuse.
Footprint footprint_of(MPI_Count count, MPI_Datatype type) {
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL ||
      PMPI_Type_get_extent_c(type, &lower_bound, &extent) != MPI_SUCCESS) {
    return {};
  }
  MPI_Count begin = 0;
  MPI_Count length = 0;
  PMPI_Type_get_true_extent_c(type, &begin, &length);
  MPI_Count last = 0;
  if (__builtin_mul_overflow(count - 1, extent, &last)) return {};
  return {begin + std::min<MPI_Count>(last, 0), begin + length + std::max<MPI_Count>(last, 0),
          extent};
}

/// Whether every item lies within one run of the section.
bool items_fit_runs(const Section& section, MPI_Count count, const Footprint& items) {
  return items.extent > 0 && section.run % items.extent == 0 && items.end <= count * items.extent;
}

/// The first `count` items of the section: as many whole turns of each loop as there is room for,
/// from the outermost, and then a part of a run.
MPI_Datatype layout_of(const Section& section, MPI_Count count, MPI_Datatype item,
                       MPI_Count extent) {
  // One turn of each loop, and its number of items.
  std::vector<MPI_Datatype> turns(static_cast<std::size_t>(section.depth));
  std::vector<MPI_Count> items{section.run / extent};
  PMPI_Type_contiguous_c(items[0], item, turns.data());
  for (std::size_t level = 1; level < turns.size(); ++level) {
    const Section::Loop& inner = section.loops[level - 1];
    PMPI_Type_create_hvector_c(inner.count, 1, inner.stride, turns[level - 1], &turns[level]);
    items.push_back(items.back() * inner.count);
  }

  std::vector<MPI_Datatype> parts;
  std::vector<MPI_Count> places;
  MPI_Count place = 0;
  for (std::size_t level = turns.size(); level-- > 0;) {
    const MPI_Count whole = count / items[level];
    const MPI_Count stride = section.loops[level].stride;
    if (whole > 0) {
      PMPI_Type_create_hvector_c(whole, 1, stride, turns[level], &parts.emplace_back());
      places.push_back(place);
    }
    place += whole * stride;
    count %= items[level];
    PMPI_Type_free(&turns[level]);
  }
  if (count > 0) {
    PMPI_Type_contiguous_c(count, item, &parts.emplace_back());
    places.push_back(place);
  }

  MPI_Datatype layout = MPI_DATATYPE_NULL;
  const std::vector<MPI_Count> ones(parts.size(), 1);
  PMPI_Type_create_struct_c(std::ssize(parts), ones.data(), places.data(), parts.data(), &layout);
  for (MPI_Datatype& part : parts) PMPI_Type_free(&part);
  PMPI_Type_commit(&layout);
  return layout;
}

/// A code of class MPI_ERR_BUFFER that carries `text`.
int add_buffer_error(const char* text) {
  int code = MPI_ERR_BUFFER;
  PMPI_Add_error_code(MPI_ERR_BUFFER, &code);
  PMPI_Add_error_string(code, text);
  return code;
}

}  // namespace

Sections::~Sections() {
  for (int index = 0; index < datatype_count_; ++index) {
    MPI_Datatype layout = Datatype::to_c(datatypes_[index]);
    PMPI_Type_free(&layout);
  }
  if (copies_.empty() || failed()) return;
  if (use_ == Use::until_return) {
    copies_.copy_out();
  } else if (Request::to_c(*request_) != MPI_REQUEST_NULL) {
    copies_.entrust_to(*request_, use_ == Use::until_completion);
  }
}

void* Sections::copy(const Descriptor& buffer, bool written) {
  const Section section(buffer);
  if (section.is_contiguous()) return section.first;
  if (use_ != Use::indefinitely) return copies_.add(section, written);
  fault_ = Fault::not_contiguous;
  return nullptr;
}

template <class Count>
void* Sections::describe_items(const Descriptor& buffer, bool written, Count*& count,
                               int*& datatype) {
  const Section section(buffer);
  if (section.is_contiguous()) return section.first;
  const MPI_Datatype item = Datatype::to_c(*datatype);
  const Footprint items = footprint_of(*count, item);
  if (items.begin == items.end) return section.first;
  if (items.begin < 0 || items.end > section.bytes()) {
    fault_ = Fault::too_small;
    return nullptr;
  }
  if (!items_fit_runs(section, *count, items)) return copy(buffer, written);

  static constinit Count one = 1;
  datatype = &datatypes_[datatype_count_++];
  *datatype = Datatype::to_fortran(layout_of(section, *count, item, items.extent));
  count = &one;
  return section.first;
}

void* Sections::describe(const Descriptor& buffer, bool written, int*& count, int*& datatype) {
  return describe_items(buffer, written, count, datatype);
}

void* Sections::describe(const Descriptor& buffer, bool written, MPI_Count*& count,
                         int*& datatype) {
  return describe_items(buffer, written, count, datatype);
}

int Sections::error_code() const {
  if (fault_ == Fault::too_small) {
    static const int code =
        add_buffer_error("the count and the datatype reach outside the array section");
    return code;
  }
  static const int code = add_buffer_error(
      "the array section is not contiguous, and this call would go on using a copy of it");
  return code;
}

}  // namespace tutti::fortran

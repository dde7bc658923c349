#include "fortran/sections.hpp"

#include <string_view>

#include "fortran/section_type.hpp"

namespace tutti::fortran {
namespace {

/// An array of an extended type has the same descriptor as a pointer to a component of derived
/// type: the declared size, and a larger span. Only the call's datatype and count can tell whether
/// an element is the one or the other.
std::optional<std::ptrdiff_t> element_size_of(const Descriptor& buffer, const Footprint& used) {
  const std::ptrdiff_t declared = buffer.declared_size();
  const std::ptrdiff_t span = buffer.step();
  if (buffer.type != Descriptor::Type::derived || span == declared) return declared;
  const std::ptrdiff_t bytes = Section(buffer, declared).bytes();
  if (used.empty() || used.extent == span || used.end > bytes) return span;
  if (used.extent == declared || used.end == bytes || used.end % span != 0) return declared;
  return std::nullopt;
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
  if (datatype_count_ > 0 || copies_) conclude();
}

[[gnu::noinline]] void Sections::conclude() {
  for (int index = 0; index < datatype_count_; ++index) {
    MPI_Datatype layout = Datatype::to_c(datatypes_[index]);
    PMPI_Type_free(&layout);
  }
  std::unique_ptr<Copies> copies(copies_);
  if (!copies || failed()) return;
  if (use_ == Use::until_return) {
    copies->store();
  } else if (Request::to_c(*request_) != MPI_REQUEST_NULL) {
    Copies::entrust(std::move(copies), Request::to_c(*request_));
  }
}

bool Sections::is_direct(const Descriptor& buffer) const {
  return buffer.is_contiguous() && (use_ == Use::until_return || !buffer.is_temporary());
}

void* Sections::refuse(Fault fault) {
  fault_ = fault;
  return nullptr;
}

std::optional<Section> Sections::section_for(const Descriptor& buffer, const Footprint& used) {
  const std::optional<std::ptrdiff_t> element_size = element_size_of(buffer, used);
  if (element_size) {
    const Section section(buffer, *element_size);
    if (used.begin >= 0 && used.end <= section.bytes()) return section;
  }
  refuse(element_size ? Fault::too_small : Fault::unclear_elements);
  return std::nullopt;
}

void* Sections::copy(const Descriptor& buffer, bool written, const Blocks& blocks) {
  const Footprint used = footprint_of(blocks);
  if (used.empty() && use_ == Use::indefinitely) return buffer.first;
  const bool is_temporary = use_ != Use::until_return && buffer.is_temporary();
  // What is read once can be saved, but nothing says where the temporary came from.
  if (is_temporary && (use_ != Use::until_completion || (written && !used.empty()))) {
    return refuse(Fault::temporary);
  }
  const std::optional<Section> section = section_for(buffer, used);
  if (!section) return nullptr;
  if (section->is_contiguous() && !is_temporary) return buffer.first;
  if (use_ == Use::indefinitely) return refuse(Fault::not_contiguous);
  if (!copies_) copies_ = new Copies;
  return copies_->add(*section, written ? pieces_of(blocks) : Pieces());
}

template <class Count>
void* Sections::describe_items(const Descriptor& buffer, bool written, bool may_split,
                               Count*& count, int*& datatype) {
  const Blocks blocks = items(*count, *datatype);
  const Footprint used = footprint_of(blocks);
  if (used.empty()) return buffer.first;
  const std::optional<Section> section = section_for(buffer, used);
  if (!section) return nullptr;
  const MPI_Datatype layout = section->is_contiguous()
                                  ? MPI_DATATYPE_NULL
                                  : section_type(*section, blocks[0], used, may_split);
  if (layout == MPI_DATATYPE_NULL) return copy(buffer, written, blocks);

  static constinit Count one = 1;
  datatype = &datatypes_[datatype_count_++];
  *datatype = Datatype::to_fortran(layout);
  count = &one;
  return buffer.first;
}

void* Sections::describe(const Descriptor& buffer, bool written, bool may_split, int*& count,
                         int*& datatype) {
  return describe_items(buffer, written, may_split, count, datatype);
}

void* Sections::describe(const Descriptor& buffer, bool written, bool may_split, MPI_Count*& count,
                         int*& datatype) {
  return describe_items(buffer, written, may_split, count, datatype);
}

void* Sections::first_element(const Descriptor& buffer) {
  return buffer.is_temporary() ? refuse(Fault::temporary) : buffer.first;
}

int Sections::error_code() const {
  if (fault_ == Fault::too_small) {
    static const int code =
        add_buffer_error("the count and the datatype reach outside the array section");
    return code;
  }
  if (fault_ == Fault::temporary) {
    static const int code = add_buffer_error(
        "the compiler has passed a temporary array, as it does for a(:)%x, and this call would go "
        "on using it; pass the whole array with a datatype, or a pointer that is a dummy argument");
    return code;
  }
  if (fault_ == Fault::unclear_elements) {
    static const int code = add_buffer_error(
        "the array may be of an extended type or a component of one; use a datatype whose extent "
        "is that of one element");
    return code;
  }
  static const int code = add_buffer_error(
      "the array section is not contiguous, and this call would go on using a copy of it");
  return code;
}

bool is_native(int file) {
  MPI_Offset displacement = 0;
  MPI_Datatype types[2]{};
  char representation[MPI_MAX_DATAREP_STRING]{};
  if (File::to_c(file) == MPI_FILE_NULL ||
      PMPI_File_get_view(File::to_c(file), &displacement, &types[0], &types[1], representation) !=
          MPI_SUCCESS) {
    return false;
  }
  for (const MPI_Datatype type : types) free_if_derived(type);
  return representation == std::string_view("native");
}

}  // namespace tutti::fortran

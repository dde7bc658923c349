#pragma once

#include <span>
#include <tuple>

#include "front/errors.hpp"
#include "front/file_access.hpp"
#include "front/file_entry.hpp"
#include "front/file_representations.hpp"

// Files, in all but reading and writing.

namespace tutti::front {

// Opening, closing and properties

template <class Abi>
void file_open(FileEntry<Abi>& call, Communicator& comm, std::string_view name, io::Mode mode,
               const comm::Info* info, typename Abi::File& handle) {
  call.begin_collective(collective::Kind::file_open, comm);
  handle = call.template publish<io::File>(nullptr);
  const auto file = make_ref<io::File>(comm, name, mode, info, call.rank().file_defaults());
  handle = call.publish(file.get());
  if (call.inspection() != nullptr) {
    inspect_action(*call.inspection(), Verb::file_open, comm, 0, 0, file.get());
  }
}

template <class Abi>
void file_close(FileEntry<Abi>& call, typename Abi::File& handle) {
  const Ref<io::File> file = &call.read_file({handle, "fh"});
  inspect_action(call, Verb::file_close, *file);
  io::Failure failure;
  failure.attempt([&] { file->close(); });
  if (failure) call.keep_and_report_to(file.get());
  call.free(*file, "fh");
  handle = call.template publish<io::File>(nullptr);
  failure.raise();
}

inline void file_delete(Call& call, std::string_view name, const comm::Info* /*info*/) {
  io::Storage(call.endpoint(), name).remove();
}

inline void file_set_size(Call& /*call*/, io::File& file, Count size) { file.set_size(size); }
inline void file_preallocate(Call& /*call*/, io::File& file, Count size) { file.preallocate(size); }
inline Count file_get_size(Call& /*call*/, io::File& file) { return file.storage().size(); }
inline io::Mode file_get_amode(Call& /*call*/, const io::File& file) { return file.mode(); }

inline Ref<const Group> file_get_group(Call& /*call*/, const io::File& file) {
  return &file.members().communicator().group();
}

inline void file_set_info(Call& /*call*/, io::File& file, const comm::Info* info) {
  file.set_info(info);
}
inline Ref<comm::Info> file_get_info(Call& /*call*/, const io::File& file) { return file.info(); }

inline void file_set_atomicity(Call& /*call*/, io::File& file, int flag) {
  file.set_atomic(flag != 0);
}
inline bool file_get_atomicity(Call& /*call*/, const io::File& file) { return file.is_atomic(); }
inline void file_sync(Call& call, io::File& file) {
  inspect_action(call, Verb::file_sync, file);
  file.sync();
}

// Views

template <class Abi>
void file_set_view(FileEntry<Abi>& /*call*/, io::File& file, std::optional<Offset> displacement,
                   const Datatype& etype, const Datatype& filetype, std::string_view representation,
                   const comm::Info* info) {
  file.set_view({displacement, etype, filetype, representation, Abi::array_constants}, info);
}

/// A type of the view, as one that is the user's to free unless it is predefined.
inline Ref<Datatype> users_copy(const Datatype& type) {
  if (type.predefined()) return const_cast<Datatype*>(&type);
  Ref<Datatype> copy = datatype::make_dup(type);
  copy->commit();
  return copy;
}

inline std::tuple<Offset, Ref<Datatype>, Ref<Datatype>> file_get_view(Call& /*call*/,
                                                                      const io::File& file,
                                                                      std::span<char> datarep) {
  const io::ViewArguments& view = file.view().arguments();
  copy_text(view.representation->name(), datarep);
  return {view.displacement, users_copy(*view.etype), users_copy(*view.filetype)};
}

template <class Abi>
Offset file_get_type_extent(FileEntry<Abi>& /*call*/, const io::File& file, const Datatype& type) {
  return file.view().representation().in_file(type, Abi::array_constants)->extent();
}

// File pointers

inline void file_seek(Call& /*call*/, io::File& file, Offset offset, io::Whence whence) {
  file.seek(offset, whence);
}

inline Offset file_get_position(Call& /*call*/, const io::File& file) {
  if (file.mode().has(io::Mode::sequential)) {
    file.tolerate("a file that is open with MPI_MODE_SEQUENTIAL has only the shared pointer");
  }
  return file.view().etypes_before(file.position());
}

inline Offset file_get_byte_offset(Call& /*call*/, const io::File& file, Offset offset) {
  return file.view().file_offset(file.view().advanced(0, offset));
}

inline void file_seek_shared(Call& /*call*/, io::File& file, Offset offset, io::Whence whence) {
  file.seek_shared(offset, whence);
}

inline Offset file_get_position_shared(Call& /*call*/, io::File& file) {
  const Count position = file.shared_pointer().advance(0);
  return file.view().etypes_before(position);
}

// Error handlers. The owner is a file, or stands for MPI_FILE_NULL.

inline Ref<const ErrorHandler> file_create_errhandler(Call& /*call*/, ErrorFunction user) {
  return make_ref<ErrorHandler>(comm::OwnerKind::file, user.function, user.trampoline);
}

inline void file_set_errhandler(Call& /*call*/, comm::ErrorOwner& owner,
                                const ErrorHandler& handler) {
  owner.set_error_handler(handler);
}

inline Ref<const ErrorHandler> file_get_errhandler(Call& /*call*/, const comm::ErrorOwner& owner) {
  return &owner.error_handler();
}

inline void file_call_errhandler(Call& call, const comm::ErrorOwner& owner, ErrorCode code) {
  runtime::raise_error(call.rank(), &owner, call.name(), code,
                       fmt::format("errorcode is {}", code));
}

}  // namespace tutti::front

#pragma once

#include "front/actions.hpp"
#include "front/file_entry.hpp"
#include "io/access.hpp"

// Reading and writing. One function serves both: an access with constant data is a write.

namespace tutti::front {

template <class Void>
inline constexpr io::Direction direction_of =
    std::is_const_v<Void> ? io::Direction::write : io::Direction::read;

template <class Void>
io::Access access_to(const Data<Void>& data, io::Pointer pointer, Offset offset = 0) {
  return {direction_of<Void>,
          const_cast<std::remove_const_t<Void>*>(data.address),
          data.count,
          data.type,
          pointer,
          offset};
}

[[gnu::always_inline]] inline void inspect_access(const Call& call, Form form, const io::File& file,
                                                  const io::Access& access, bool is_collective) {
  if (call.inspection() != nullptr) [[unlikely]] {
    const Verb verb = access.direction == io::Direction::read ? Verb::file_read : Verb::file_write;
    inspect_file_access(*call.inspection(), verb, form, file, access.count * access.type.size(),
                        is_collective);
  }
}

template <class Abi>
Ref<Request> access_alone(const Call& call, Form form, io::File& file, const io::Access& access,
                          StatusOut<Abi> status) {
  inspect_access(call, form, file, access, false);
  if (form != Form::blocking) return io::start_access(file, access);
  status.store({});  // A program that overlooks an error must not find an old count.
  status.store({.bytes = io::access(file, access)});
  return nullptr;
}

template <class Abi>
Ref<Request> access_together(const Call& call, Form form, io::File& file, const io::Access& access,
                             StatusOut<Abi> status) {
  inspect_access(call, form, file, access, true);
  if (form != Form::blocking) return io::start_collective_access(file, access);
  status.store({});
  status.store({.bytes = io::access_collectively(file, access)});
  return nullptr;
}

template <class Abi, class Void>
Ref<Request> file_access_at(FileEntry<Abi>& call, Form form, io::File& file, Offset offset,
                            const Data<Void>& data, StatusOut<Abi> status) {
  return access_alone(call, form, file, access_to(data, io::Pointer::none, offset), status);
}

template <class Abi, class Void>
Ref<Request> file_access(FileEntry<Abi>& call, Form form, io::File& file, const Data<Void>& data,
                         StatusOut<Abi> status) {
  return access_alone(call, form, file, access_to(data, io::Pointer::own), status);
}

template <class Abi, class Void>
Ref<Request> file_access_shared(FileEntry<Abi>& call, Form form, io::File& file,
                                const Data<Void>& data, StatusOut<Abi> status) {
  return access_alone(call, form, file, access_to(data, io::Pointer::shared), status);
}

template <class Abi, class Void>
Ref<Request> file_access_at_all(FileEntry<Abi>& call, Form form, io::File& file, Offset offset,
                                const Data<Void>& data, StatusOut<Abi> status) {
  return access_together(call, form, file, access_to(data, io::Pointer::none, offset), status);
}

template <class Abi, class Void>
Ref<Request> file_access_all(FileEntry<Abi>& call, Form form, io::File& file,
                             const Data<Void>& data, StatusOut<Abi> status) {
  return access_together(call, form, file, access_to(data, io::Pointer::own), status);
}

template <class Abi, class Void>
void file_access_ordered(FileEntry<Abi>& call, io::File& file, const Data<Void>& data,
                         StatusOut<Abi> status) {
  access_together(call, Form::blocking, file, access_to(data, io::Pointer::shared), status);
}

inline void begin_split(const Call& call, io::File& file, const io::Access& access) {
  inspect_access(call, Form::blocking, file, access, true);
  io::begin_split_access(file, access);
}

template <class Void>
void file_begin_at(Call& call, io::File& file, Offset offset, const Data<Void>& data) {
  begin_split(call, file, access_to(data, io::Pointer::none, offset));
}

template <class Void>
void file_begin(Call& call, io::File& file, const Data<Void>& data) {
  begin_split(call, file, access_to(data, io::Pointer::own));
}

template <class Void>
void file_begin_ordered(Call& call, io::File& file, const Data<Void>& data) {
  begin_split(call, file, access_to(data, io::Pointer::shared));
}

template <class Abi, class Void>
void file_end(Call& /*call*/, io::File& file, Void* /*buffer*/, StatusOut<Abi> status) {
  status.store({});
  status.store({.bytes = io::end_split_access(file, direction_of<Void>)});
}

}  // namespace tutti::front

#include "front/packing.hpp"

#include "datatype/external32.hpp"

namespace tutti::front {
namespace {

/// The address of `bytes` bytes at `position`, if they lie inside the memory.
template <class Void>
ByteOf<Void>* place_in(const Packed<Void>& packed, Count position, Count bytes) {
  const auto [size, size_name] = packed.size;
  if (position < 0 || position > size) {
    fail(ErrorClass::arg, "position is {}, but {} is {}", position, size_name, size);
  }
  if (bytes > size - position) {
    fail(ErrorClass::truncate, "{} is {}, but the data takes {} bytes from position {}", size_name,
         size, bytes, position);
  }
  if (bytes > 0 && packed.address.value == nullptr) {
    fail(ErrorClass::buffer, "{} is a null pointer", packed.address.name);
  }
  return displaced(static_cast<ByteOf<Void>*>(packed.address.value), position);
}

}  // namespace

Count pack(Call& /*call*/, const Data<const void>& in, const Packed<void>& out, Count position,
           const Communicator& /*comm*/) {
  const datatype::SendBuffer buffer = in.buffer();
  datatype::pack(buffer, place_in(out, position, buffer.bytes));
  return position + buffer.bytes;
}

Count unpack(Call& call, const Packed<const void>& in, Count position, const Data<void>& out,
             const Communicator& /*comm*/) {
  const datatype::ReceiveBuffer buffer = out.buffer();
  if (in.size.value == 0 && buffer.bytes > 0) {
    call.leniency().tolerate(Habit::unpacking_from_nothing, ErrorClass::truncate,
                             "insize is 0, but the data takes {} bytes", buffer.bytes);
    return position;
  }
  datatype::unpack(place_in(in, position, buffer.bytes), buffer);
  return position + buffer.bytes;
}

Count pack_external(Call& call, std::string_view representation, const Data<const void>& in,
                    const Packed<void>& out, Count position) {
  const Count bytes = pack_external_size(call, representation, in.count, in.type);
  datatype::pack_external32(in.address, in.count, in.type, place_in(out, position, bytes));
  return position + bytes;
}

Count unpack_external(Call& call, std::string_view representation, const Packed<const void>& in,
                      Count position, const Data<void>& out) {
  const Count bytes = pack_external_size(call, representation, out.count, out.type);
  datatype::unpack_external32(place_in(in, position, bytes), out.address, out.count, out.type);
  return position + bytes;
}

Count pack_external_size(Call& call, std::string_view representation, Count count,
                         const Datatype& type) {
  if (representation != "external32") {
    call.leniency().tolerate(Habit::unknown_representation, ErrorClass::unsupported_datarep,
                             "datarep is \"{}\", but must be \"external32\"", representation);
  }
  return datatype::external32_size(count, type);
}

}  // namespace tutti::front

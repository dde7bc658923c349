#include "io/representation.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "datatype/buffer.hpp"
#include "datatype/external32.hpp"
#include "datatype/signature.hpp"
#include "datatype/substitution.hpp"

namespace tutti::io {
namespace {

using datatype::Basic;
using datatype::checked_product;
using datatype::checked_sum;

class External32 final : public Conversion {
 public:
  External32() : Conversion("external32") {}

  void encode(const void* origin, Count count, const Datatype& type, std::byte* to) const override {
    datatype::pack_external32(origin, count, type, to);
  }

  Count decode(const std::byte* from, Count bytes, void* origin,
               const Datatype& type) const override {
    const Count filled = longest_prefix(type, &Prefix::file_bytes, bytes).memory_bytes;
    datatype::unpack_external32_prefix(from, origin, filled, type);
    return filled;
  }

 private:
  Count extent_of(Basic basic) const override { return info(basic).external_size; }
  Count element_size(const Datatype& type) const override { return type.shape().external_size; }
};

class UserRepresentation final : public Conversion {
 public:
  UserRepresentation(std::string name, UserConversions functions)
      : Conversion(std::move(name)), functions_(std::move(functions)) {}

  void encode(const void* origin, Count count, const Datatype& type, std::byte* to) const override {
    if (functions_.write) {
      convert(functions_.write, const_cast<void*>(origin), count * type.shape().elements, type, to);
    } else {
      check_unchanged(type, "write");
      datatype::pack(datatype::SendBuffer::of(origin, count, type), to);
    }
  }

  Count decode(const std::byte* from, Count bytes, void* origin,
               const Datatype& type) const override {
    const Prefix whole = longest_prefix(type, &Prefix::file_bytes, bytes);
    if (functions_.read) {
      convert(functions_.read, origin, whole.items, type, const_cast<std::byte*>(from));
    } else {
      check_unchanged(type, "read");
      const Count count = divide_up(whole.memory_bytes, type.size());
      datatype::unpack(
          from, datatype::ReceiveBuffer::of(origin, count, type).window(0, whole.memory_bytes));
    }
    return whole.memory_bytes;
  }

 private:
  void convert(const UserConversions::Convert& function, void* origin, Count items,
               const Datatype& type, std::byte* file_bytes) const {
    constexpr Count items_per_call = Count{1} << 30;  // The function may take an `int`.
    for (Count done = 0; done < items; done += items_per_call) {
      function(origin, type, std::min(items_per_call, items - done),
               file_bytes + longest_prefix(type, &Prefix::items, done).file_bytes, done);
    }
  }

  void check_unchanged(const Datatype& type, const char* direction) const {
    datatype::walk_signature(type, 1, [&](Basic basic, Count /*length*/) {
      if (extent_of(basic) == info(basic).size) return;
      fail(ErrorClass::conversion,
           "'{}' has no {} conversion, but gives {} {} bytes in the file and not {}", name(),
           direction, info(basic).name, extent_of(basic), info(basic).size);
    });
  }

  Count extent_of(Basic basic) const override {
    Count& extent = extents_[static_cast<std::size_t>(basic)];
    if (extent <= 0) extent = functions_.extent(basic);
    if (extent <= 0) {
      fail(ErrorClass::conversion, "'{}' gives {} an extent of {}, which is not positive", name(),
           info(basic).name, extent);
    }
    return extent;
  }

  UserConversions functions_;
  mutable std::array<Count, datatype::basic_count> extents_{};
};

}  // namespace

Count Conversion::size_of(Count count, const Datatype& type) const {
  return count == 0 ? 0 : checked_product(count, element_size(type));
}

Count Conversion::element_size(const Datatype& type) const {
  Count bytes = 0;
  datatype::walk_signature(type, 1, [&](Basic basic, Count length) {
    bytes = checked_sum(bytes, checked_product(length, extent_of(basic)));
  });
  return bytes;
}

Ref<const Datatype> Conversion::in_file(const Datatype& type,
                                        const datatype::ArrayConstants& constants) const {
  const Ref<Datatype> byte = datatype::make_basic(Basic::byte);
  const auto as_bytes = [&](const Datatype& predefined) -> Ref<const Datatype> {
    return datatype::make_contiguous(element_size(predefined), *byte);
  };
  return datatype::substituted(type, as_bytes, constants);
}

Conversion::Prefix Conversion::longest_prefix(const Datatype& type, Count Prefix::*measure,
                                              Count limit) const {
  Prefix prefix;
  // Takes up to `most` of something, and says whether all of them fitted.
  const auto take = [&](const Prefix& unit, Count most) {
    const Count count = std::min(most, (limit - prefix.*measure) / unit.*measure);
    prefix.items += count * unit.items;
    prefix.memory_bytes += count * unit.memory_bytes;
    prefix.file_bytes += count * unit.file_bytes;
    return count == most;
  };
  take({type.shape().elements, type.size(), element_size(type)}, limit);
  if (prefix.*measure == limit) return prefix;
  bool fits = true;
  datatype::walk_signature(type, 1, [&](Basic basic, Count length) {
    fits = fits && take({1, info(basic).size, extent_of(basic)}, length);
  });
  return prefix;
}

Ref<const Representation> make_external32() { return make_ref<External32>(); }

Ref<const Representation> make_user_representation(std::string name, UserConversions functions) {
  return make_ref<UserRepresentation>(std::move(name), std::move(functions));
}

}  // namespace tutti::io

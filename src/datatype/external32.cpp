#include "datatype/external32.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "datatype/buffer.hpp"
#include "datatype/numbers.hpp"
#include "datatype/signature.hpp"

namespace tutti::datatype {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
T reversed(T value) {
  if constexpr (sizeof(T) == 1) {
    return value;
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<T>(__builtin_bswap16(static_cast<std::uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(__builtin_bswap32(static_cast<std::uint32_t>(value)));
  } else if constexpr (sizeof(T) == 8) {
    return __builtin_bswap64(value);
  } else {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(value);
    return std::bit_cast<T>(std::array{reversed(halves[1]), reversed(halves[0])});
  }
}

/// Converts numbers between their packed form here and their external one.
struct Codec {
  Count native_size;
  Count external_size;
  void (*encode)(const std::byte* from, std::byte* to, Count count);
  void (*decode)(const std::byte* from, std::byte* to, Count count);
};

/// `Bits` is an integer as large as `External`: scrambled bytes are not a floating-point number.
template <class Native, class External = Native, class Bits = External>
constexpr Codec codec{
    sizeof(Native), sizeof(External),
    [](const std::byte* from, std::byte* to, Count count) {
      for (; count > 0; --count, from += sizeof(Native), to += sizeof(External)) {
        store(to, reversed(std::bit_cast<Bits>(static_cast<External>(load<Native>(from)))));
      }
    },
    [](const std::byte* from, std::byte* to, Count count) {
      for (; count > 0; --count, from += sizeof(External), to += sizeof(Native)) {
        store(to, static_cast<Native>(std::bit_cast<External>(reversed(load<Bits>(from)))));
      }
    }};

const Codec& codec_of(Basic basic) {
  if (basic == Basic::c_long) return codec<std::int64_t, std::int32_t>;
  if (basic == Basic::unsigned_long) return codec<std::uint64_t, std::uint32_t>;
  if (basic == Basic::wchar) return codec<std::uint32_t, std::uint16_t>;
  if (info(basic).format == Format::long_double) return codec<long double, Float128, Uint128>;
  switch (size_of(info(basic).format)) {
    case 1: return codec<std::uint8_t>;
    case 2: return codec<std::uint16_t>;
    case 4: return codec<std::uint32_t>;
    case 8: return codec<std::uint64_t>;
    default: return codec<Uint128>;
  }
}

constexpr Count stage_bytes = 4 * kibibyte;

/// Calls `convert(codec, window, numbers)` for consecutive windows of `buffer`, each of which holds
/// numbers of one format and fits the stage.
template <class Buffer, class Convert>
void for_each_window(const Buffer& buffer, Count count, const Datatype& type, Convert convert) {
  Count done = 0;
  walk_signature(type, count, [&](Basic basic, Count length) {
    const Codec& numbers = codec_of(basic);
    const Count end = std::min(buffer.bytes, done + length * info(basic).size);
    while (done < end) {
      const Count bytes = std::min(stage_bytes, end - done);
      convert(numbers, buffer.window(done, bytes), bytes / numbers.native_size);
      done += bytes;
    }
  });
}

}  // namespace

Count external32_size(Count count, const Datatype& type) {
  (void)type.packed_size(count);  // No type is larger in external32.
  return count * type.shape().external_size;
}

void pack_external32(const void* origin, Count count, const Datatype& type, std::byte* to) {
  if (type.packed_size(count) == 0) return;
  std::array<std::byte, stage_bytes> stage;
  for_each_window(SendBuffer::of(origin, count, type), count, type,
                  [&](const Codec& numbers, const SendBuffer& window, Count length) {
                    pack(window, stage.data());
                    numbers.encode(stage.data(), to, length);
                    to += length * numbers.external_size;
                  });
}

void unpack_external32(const std::byte* from, void* origin, Count count, const Datatype& type) {
  unpack_external32_prefix(from, origin, type.packed_size(count), type);
}

void unpack_external32_prefix(const std::byte* from, void* origin, Count bytes,
                              const Datatype& type) {
  if (bytes == 0) return;
  const Count count = (bytes - 1) / type.size() + 1;
  std::array<std::byte, stage_bytes> stage;
  for_each_window(ReceiveBuffer::of(origin, count, type).window(0, bytes), count, type,
                  [&](const Codec& numbers, const ReceiveBuffer& window, Count length) {
                    numbers.decode(from, stage.data(), length);
                    unpack(stage.data(), window);
                    from += length * numbers.external_size;
                  });
}

}  // namespace tutti::datatype

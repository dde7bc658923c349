#include "replay/file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti::replay {
namespace {

/// No text starts so, and a transfer that changes line ends changes it.
constexpr std::string_view file_signature = "\x89TUTTI\r\n";
constexpr std::size_t header_bytes = 40;
constexpr std::size_t index_entry_bytes = 8;
constexpr std::size_t checksum_bytes = 4;
constexpr std::uint64_t final_barrier_bit = 1;
constexpr std::uint64_t reorder_bit = 2;

/// CRC-32, as in zip and PNG.
class Checksum {
 public:
  void add(std::string_view bytes) {
    for (const char byte : bytes) {
      state_ = table[(state_ ^ static_cast<std::uint8_t>(byte)) & 0xffU] ^ state_ >> 8;
    }
  }
  std::uint32_t value() const { return ~state_; }

 private:
  static constexpr std::array<std::uint32_t, 256> table = [] {
    std::array<std::uint32_t, 256> entries{};
    for (std::uint32_t index = 0; index < entries.size(); ++index) {
      entries[index] = index;
      for (int bit = 0; bit < 8; ++bit) {
        entries[index] = entries[index] >> 1 ^ (entries[index] % 2) * 0xedb8'8320U;
      }
    }
    return entries;
  }();

  std::uint32_t state_ = ~std::uint32_t{0};
};

/// With its lowest byte first.
void put_fixed(std::string& bytes, std::uint64_t number, std::size_t width) {
  for (std::size_t byte = 0; byte < width; ++byte) {
    bytes.push_back(static_cast<char>(number >> 8 * byte));
  }
}

std::string_view take_part(std::string_view& bytes, std::uint64_t length) {
  if (length > bytes.size()) refuse_damage("a part is longer than the whole");
  const std::string_view part = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return part;
}

std::uint64_t take_fixed(std::string_view& bytes, std::size_t width) {
  std::uint64_t number = 0;
  for (int shift = 0; const char byte : take_part(bytes, width)) {
    number |= std::uint64_t{static_cast<std::uint8_t>(byte)} << shift;
    shift += 8;
  }
  return number;
}

std::string heading_of(const Stream& stream) {
  std::string heading;
  put_fixed(heading, std::bit_cast<std::uint64_t>(stream.speed), sizeof(double));
  put_varint(heading, static_cast<std::uint64_t>(stream.last_work));
  for (const std::string* part : {&stream.events, &stream.calls, &stream.gaps}) {
    put_varint(heading, part->size());
  }
  return heading;
}

}  // namespace

bool has_signature(std::string_view bytes) {
  return bytes.starts_with(file_signature.substr(0, 2));
}

void write_trace(std::span<const Stream> streams, bool has_final_barrier,
                 const std::function<void(std::string_view)>& put) {
  std::vector<std::string> matches;
  std::string index;
  std::uint64_t end = 0;
  Count buffer_bytes = 0;
  Notes notes = 0;
  bool can_reorder = true;
  for (const Stream& stream : streams) {
    matches.push_back(encode_matches(stream.matches));
    end += heading_of(stream).size() + stream.events.size() + stream.calls.size() +
           stream.gaps.size() + matches.back().size();
    put_fixed(index, end, index_entry_bytes);
    buffer_bytes = std::max(buffer_bytes, stream.buffer_bytes);
    notes |= stream.notes;
    can_reorder &= stream.can_reorder;
  }
  std::string lines;
  for (const std::string& note : spell_notes(notes)) lines += note + '\n';

  std::string header(file_signature);
  put_fixed(header, format_version, 4);
  put_fixed(header, streams.size(), 4);
  put_fixed(header, header_bytes + lines.size() + index.size() + end + checksum_bytes, 8);
  put_fixed(header, static_cast<std::uint64_t>(buffer_bytes), 8);
  put_fixed(header, (has_final_barrier ? final_barrier_bit : 0) | (can_reorder ? reorder_bit : 0),
            4);
  put_fixed(header, lines.size(), 4);

  Checksum checksum;
  const auto put_all = [&](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      checksum.add(part);
      put(part);
    }
  };
  put_all({header, lines, index});
  for (std::size_t rank = 0; const Stream& stream : streams) {
    put_all({heading_of(stream), stream.events, stream.calls, stream.gaps, matches[rank++]});
  }
  std::string trailer;
  put_fixed(trailer, checksum.value(), checksum_bytes);
  put(trailer);
}

TraceView::TraceView(std::string_view bytes) : bytes_(bytes) {
  if (bytes.size() < header_bytes + checksum_bytes) {
    fail(ErrorClass::other, "the trace is cut short: it has only {} bytes", bytes.size());
  }
  if (take_part(bytes, file_signature.size()) != file_signature) {
    refuse_damage("its first bytes are wrong; was it copied as text?");
  }
  if (const std::uint64_t version = take_fixed(bytes, 4); version != format_version) {
    fail(ErrorClass::other, "the trace has version {} of the format, and this Tutti reads only {}",
         version, format_version);
  }
  const std::uint64_t ranks = take_fixed(bytes, 4);
  const std::uint64_t size = take_fixed(bytes, 8);
  if (size != bytes_.size()) {
    fail(ErrorClass::other, "the trace is {}: it has {} bytes, and should have {}",
         size > bytes_.size() ? "cut short" : "damaged", bytes_.size(), size);
  }
  buffer_bytes_ = static_cast<Count>(take_fixed(bytes, 8));
  if (ranks == 0 || ranks > most_ranks || buffer_bytes_ < 0) refuse_damage("its header is wrong");
  ranks_ = static_cast<int>(ranks);
  flags_ = take_fixed(bytes, 4);
  bytes.remove_suffix(checksum_bytes);
  const std::uint64_t note_bytes = take_fixed(bytes, 4);
  notes_ = take_part(bytes, note_bytes);
  index_ = take_part(bytes, ranks * index_entry_bytes);
  streams_ = bytes;
}

void TraceView::verify() const {
  std::string_view rest = bytes_;
  Checksum checksum;
  checksum.add(take_part(rest, rest.size() - checksum_bytes));
  if (checksum.value() != take_fixed(rest, checksum_bytes)) refuse_damage("its checksum is wrong");
  Event event;
  for (int rank = 0; rank < ranks_; ++rank) {
    for (std::string_view events = stream(rank).events; !events.empty();) take_event(events, event);
  }
}

bool TraceView::has_final_barrier() const { return (flags_ & final_barrier_bit) != 0; }
bool TraceView::can_reorder() const { return (flags_ & reorder_bit) != 0; }

std::vector<std::string> TraceView::notes() const {
  std::vector<std::string> lines;
  for (std::string_view rest = notes_; !rest.empty();) {
    std::string& line = lines.emplace_back(take_field(rest, '\n'));
    // They go to a terminal.
    std::ranges::replace_if(
        line, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  }
  return lines;
}

StreamView TraceView::stream(int rank) const {
  const auto end_of = [&](int number) {
    std::string_view entry = index_.substr(static_cast<std::size_t>(number) * index_entry_bytes);
    return take_fixed(entry, index_entry_bytes);
  };
  std::string_view all = streams_;
  std::string_view rest = take_part(all, end_of(rank));
  take_part(rest, rank > 0 ? end_of(rank - 1) : 0);

  StreamView view;
  view.speed = std::bit_cast<double>(take_fixed(rest, sizeof(double)));
  view.last_work = static_cast<Count>(take_varint(rest));
  if (!std::isfinite(view.speed) || view.speed < 0) refuse_damage("a host has no speed");
  const std::array lengths{take_varint(rest), take_varint(rest), take_varint(rest)};
  view.events = take_part(rest, lengths[0]);
  view.calls = take_part(rest, lengths[1]);
  view.gaps = take_part(rest, lengths[2]);
  view.matches = rest;
  return view;
}

}  // namespace tutti::replay

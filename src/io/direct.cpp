#include "io/direct.hpp"

#include <algorithm>

namespace tutti::io {
namespace {

/// A system call takes about as long as reading this much from the page cache.
constexpr Count bytes_per_read = 4 * kibibyte;
/// And a request to a server about as long as this much takes on the network.
constexpr Count bytes_per_uncached_read = 128 * kibibyte;
/// Mapping a page costs about one write, and making the mapping several.
constexpr Count bytes_per_write = 2 * kibibyte;
constexpr Count writes_per_mapping = 16;
/// Below this, packing is faster than the kernel's walk over a list of runs.
constexpr Count shortest_listed_run = kibibyte;

bool needs_packing(const ReceiveBuffer& memory) {
  return !memory.contiguous() &&
         memory.layout->size() / memory.layout->pattern().runs() < shortest_listed_run;
}

Count write_runs_together(Storage& storage, const Movement& movement) {
  Count done = 0;
  storage.write_together([&](const auto& visit) {
    movement.region.for_each_run([&](Offset offset, Count bytes) {
      visit(offset, movement.memory.window(done, bytes).address, bytes);
      done += bytes;
    });
  });
  return done;
}

/// A system call for each run of the file.
Count move_runs(Storage& storage, const Movement& movement) {
  if (storage.is_uncached() && movement.direction == Direction::write &&
      movement.region.ascending() && movement.memory.contiguous()) {
    return write_runs_together(storage, movement);
  }
  Count done = 0;
  bool at_end = false;
  movement.region.for_each_run([&](Offset offset, Count bytes) {
    if (at_end) return;
    const Count moved =
        storage.transfer(movement.direction, offset, movement.memory.window(done, bytes));
    done += moved;
    at_end = moved < bytes;
  });
  return done;
}

Count move_packed(Storage& storage, const Movement& movement) {
  const Scratch packed(storage.pool(), movement.memory.bytes);
  const bool writing = movement.direction == Direction::write;
  if (writing) datatype::pack(movement.memory, packed.data());
  const Count moved = move_runs(storage, {movement.direction, movement.region,
                                          ReceiveBuffer::raw(packed.data(), packed.size())});
  if (!writing) datatype::unpack(packed.data(), movement.memory.window(0, moved));
  return moved;
}

/// Reads the gaps too.
Count sieve(Storage& storage, const Movement& movement) {
  const Offset start = movement.region.start();
  const Scratch image(storage.pool(), movement.region.end() - start);
  const Count read =
      storage.transfer(Direction::read, start, ReceiveBuffer::raw(image.data(), image.size()));
  const Region found = movement.region.before(start + read);
  datatype::copy(found.inside(image.data(), start), movement.memory.window(0, found.bytes()));
  return found.bytes();
}

/// Writing the gaps back would undo what another rank puts there meanwhile. Stores leave them be.
bool try_to_store(Storage& storage, const Movement& movement) {
  const Region& region = movement.region;
  std::byte last{};
  datatype::pack(movement.memory.window(region.bytes() - 1, 1), &last);
  const auto mapping = storage.try_map(region.start(), region.end(), last);
  if (mapping) datatype::copy(movement.memory, region.inside(mapping->data(), region.start()));
  return mapping != nullptr;
}

bool sieving_pays(const Storage& storage, const Hints& hints, Count runs, Count stretch) {
  if (runs == 1 || hints.sieve_reads == Hints::disable) return false;
  return hints.sieve_reads == Hints::enable ||
         stretch / runs <= (storage.is_uncached() ? bytes_per_uncached_read : bytes_per_read);
}

/// `movement` fits the hints' window.
Count move_window(Storage& storage, const Hints& hints, const Movement& movement) {
  const Region& region = movement.region;
  if (region.ascending()) {
    const Count runs = region.runs();
    const Count stretch = region.end() - region.start();
    if (movement.direction == Direction::read) {
      if (sieving_pays(storage, hints, runs, stretch)) return sieve(storage, movement);
    } else if (mapping_pays(hints, runs, stretch) && try_to_store(storage, movement)) {
      return region.bytes();
    }
  }
  return needs_packing(movement.memory) ? move_packed(storage, movement)
                                        : move_runs(storage, movement);
}

}  // namespace

bool mapping_pays(const Hints& hints, Count runs, Count stretch) {
  if (runs == 1 || hints.map_writes == Hints::disable) return false;
  return hints.map_writes == Hints::enable ||
         (runs >= writes_per_mapping && stretch / runs <= bytes_per_write);
}

Count move_directly(Storage& storage, const Hints& hints, const Movement& movement) {
  const Region& region = movement.region;
  if (region.is_one_run() && !needs_packing(movement.memory)) {
    return storage.transfer(movement.direction, region.start(), movement.memory);
  }
  const Count window =
      movement.direction == Direction::read ? hints.read_window : hints.write_window;
  Count done = 0;
  while (done < region.bytes()) {
    const Region rest = region.after(done);
    const Count length = rest.ascending() ? rest.before(rest.start() + window).bytes()
                                          : std::min(rest.bytes(), window);
    const Count moved = move_window(storage, hints, movement.window(done, length));
    done += moved;
    if (moved < length) break;
  }
  return done;
}

}  // namespace tutti::io

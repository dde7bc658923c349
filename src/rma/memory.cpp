#include "rma/memory.hpp"

#include <algorithm>
#include <limits>

namespace tutti::rma {

std::string Fault::describe(int rank) const {
  if (unit == 0) {
    return fmt::format(
        "target_disp is {:#x} and the data lies from byte {} to {} after it, but rank {} has not "
        "attached all of that memory",
        displacement, touched.lower, touched.upper, rank);
  }
  return fmt::format(
      "target_disp is {} in units of {} bytes and the data lies from byte {} to {} after it, but "
      "the window of rank {} has {} bytes",
      displacement, unit, touched.lower, touched.upper, rank, size);
}

std::optional<Offset> offset_in(const Extent& extent, Offset displacement, Span touched) {
  Offset offset = 0;
  if (__builtin_mul_overflow(displacement, extent.unit, &offset) ||
      __builtin_add_overflow(touched.lower, offset, &touched.lower) ||
      __builtin_add_overflow(touched.upper, offset, &touched.upper) || touched.lower < 0 ||
      touched.upper > extent.size) {
    return {};
  }
  return offset;
}

Memory::Memory(const comm::Communicator& comm, Flavour flavour, Extent own)
    : endpoint_(comm.factory().services().endpoint), flavour_(flavour) {
  stand_alone(comm, own);
}

void Memory::stand_alone(const comm::Communicator& comm, Extent own) {
  private_control_ = std::make_unique<Control>();
  segments_ = {{own, private_control_.get(), {}, comm.rank(), &endpoint_.peers().own_presence()}};
  index_segments(comm.rank());
}

void Memory::index_segments(int own_rank) {
  first_rank_ = segments_.front().rank;
  for (const Segment& segment : segments_) {
    if (segment.rank == first_rank_ + static_cast<int>(consecutive_)) ++consecutive_;
  }
  own_ = find(own_rank);
}

Segment* Memory::find(int rank) {
  if (Segment* segment = find_quickly(rank)) return segment;
  const auto found = std::ranges::lower_bound(segments_, rank, {}, &Segment::rank);
  return found != segments_.end() && found->rank == rank ? &*found : nullptr;
}

Extent Memory::member_part(std::size_t index) const {
  const Header& header = headers_[index];
  auto* start = reinterpret_cast<std::byte*>(headers_);
  return {header.offset == 0 ? nullptr : start + header.offset, header.size, header.unit};
}

Extent Memory::mapped_part(int rank) const {
  // MPI_PROC_NULL means the lowest rank with memory, and only rank 0 can tell that it is the one.
  if (members_.empty()) return own_->rank == (rank == no_process ? 0 : rank) ? *own_ : Extent();
  if (rank == no_process) {
    for (std::size_t index = 0; index < members_.size(); ++index) {
      if (headers_[index].size > 0) return member_part(index);
    }
    return member_part(0);
  }
  const auto found = std::ranges::lower_bound(members_, rank);
  if (found == members_.end() || *found != rank) return {};
  return member_part(static_cast<std::size_t>(found - members_.begin()));
}

void Memory::attach(std::byte* base, Count size, const Leniency& leniency) {
  const Offset lower = address_of(base);
  Offset upper = 0;
  if (lower < 0 || __builtin_add_overflow(lower, size, &upper)) {
    fail(ErrorClass::rma_attach, "size is {}, and so many bytes from {:#x} cannot exist", size,
         lower);
  }
  if (size == 0) {
    attached_besides_.emplace(lower, upper);
    return;
  }
  const auto next = attached_.lower_bound(upper);
  if (next != attached_.begin() && std::prev(next)->second > lower) {
    const auto [start, end] = *std::prev(next);
    leniency.tolerate(
        Habit::loose_attachment, ErrorClass::rma_attach,
        "the {} bytes at {:#x} overlap the {} bytes at {:#x} that are attached already", size,
        lower, end - start, start);
    attached_besides_.emplace(lower, upper);
    return;
  }
  attached_.emplace_hint(next, lower, upper);
}

void Memory::detach(const std::byte* base, const Leniency& leniency) {
  if (const auto other = attached_besides_.find(address_of(base));
      other != attached_besides_.end()) {
    attached_besides_.erase(other);
  } else if (attached_.erase(address_of(base)) == 0) {
    leniency.tolerate(Habit::loose_attachment, ErrorClass::rma_attach,
                      "base is {:#x}, where no attached memory starts", address_of(base));
  }
}

bool Memory::is_attached(Offset lower, Offset upper) const {
  auto block = attached_.upper_bound(lower);
  if (block != attached_.begin()) --block;
  for (; block != attached_.end() && block->first <= lower; ++block) {
    if (block->second >= upper) return true;
    lower = std::max(lower, block->second);
  }
  return std::ranges::any_of(attached_besides_, [&](const auto& other) {
    return other.first <= lower && upper <= other.second;
  });
}

// One datatype may reach into several blocks, with gaps between them.
bool Memory::is_attached(const ReceiveBuffer& buffer) const {
  for (Count done = 0; done < buffer.bytes;) {
    const std::span<std::byte> run = run_at(buffer, done);
    const Offset start = address_of(run.data());
    if (!is_attached(start, start + std::ssize(run))) return false;
    done += std::ssize(run);
  }
  return true;
}

std::optional<ReceiveBuffer> Memory::resolve(const Extent& part, Offset displacement, Count count,
                                             const Datatype* type, Fault& fault) const {
  constexpr Offset most = std::numeric_limits<Offset>::max();
  const bool dynamic = flavour_ == Flavour::dynamic;
  const Span touched =
      type == nullptr ? Span{0, count} : span_of(count, *type).value_or(Span{-most, most});
  if (const auto offset = offset_in(dynamic ? Extent{.size = most} : part, displacement, touched)) {
    std::byte* origin = displaced(part.base, *offset);
    const auto buffer = type == nullptr ? ReceiveBuffer::raw(origin, count)
                                        : ReceiveBuffer::of(origin, count, *type);
    if (!dynamic || is_attached(*offset + touched.lower, *offset + touched.upper) ||
        is_attached(buffer)) {
      return buffer;
    }
  }
  fault = {displacement, touched, part.size, dynamic ? 0 : part.unit};
  return {};
}

ReceiveBuffer Memory::require(const Extent& part, const Place& place) const {
  Fault fault;
  const std::optional<ReceiveBuffer> memory =
      resolve(part, place.displacement, place.count, &place.type, fault);
  if (!memory) fail(ErrorClass::rma_range, "{}", fault.describe(place.rank));
  return *memory;
}

bool Memory::try_update(Segment& segment, const Update& update, const ReceiveBuffer& target,
                        const std::byte* operand, std::byte* result) {
  // With no other rank at this memory, the rank's own lock makes every update atomic.
  if (segments_.size() == 1) {
    update.apply_guarded(target, operand, result, {}, endpoint_.pool());
    return true;
  }
  if (!segment.control->guard.try_acquire()) return false;
  const auto release_guard = [&] {
    if (segment.control->guard.release()) wake_neighbours();
  };
  Span zone = segment.control->zone.span();
  const Offset base = address_of(segment.base);
  zone = zone.lower < zone.upper ? Span{base + zone.lower, base + zone.upper} : Span{};
  try {
    update.apply_guarded(target, operand, result, zone, endpoint_.pool());
  } catch (...) {
    release_guard();
    throw;
  }
  release_guard();
  return true;
}

bool Memory::try_widen_zone(Segment& segment, Offset offset, Count bytes) {
  if (!segment.control->guard.try_acquire()) return false;
  segment.control->zone.include(offset, bytes);
  if (segment.control->guard.release()) wake_neighbours();
  return true;
}

bool Memory::release(Segment& segment, LockType type) {
  const bool awaited = segment.control->lock.release(type);
  if (awaited) wake_neighbours();
  return awaited;
}

// This rank is among them, for its other threads.
void Memory::wake_neighbours() {
  for (const Segment& segment : segments_) endpoint_.platform().waiting.notify(*segment.presence);
}

}  // namespace tutti::rma

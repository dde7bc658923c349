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
  segments_ = {{own, private_control_.get(), {}, comm.rank()}};
  index_segments(comm.rank());
}

void Memory::share_own_part(Control& control, LogHead& log) {
  own_->control = &control;
  log_head_ = &log;
}

void Memory::adopt_segments(std::vector<Segment> segments, int own_rank) {
  segments_ = std::move(segments);
  index_segments(own_rank);
}

void Memory::index_segments(int own_rank) {
  consecutive_ = 0;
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
  const Attachment* other = size == 0 ? nullptr : attached_.find_overlap({lower, upper});
  if (other != nullptr) {
    leniency.tolerate(
        Habit::loose_attachment, ErrorClass::rma_attach,
        "the {} bytes at {:#x} overlap the {} bytes at {:#x} that are attached already", size,
        lower, other->upper - other->lower, other->lower);
  }
  if (size == 0 || other != nullptr) {
    record({Attachment::Kind::besides, lower, upper});
    return;
  }
  const platform::MemoryKey key = log_head_ == nullptr
                                      ? platform::MemoryKey::none
                                      : endpoint_.platform().process_memory->key_of(base, size);
  record({Attachment::Kind::apart, lower, upper, key});
}

void Memory::detach(const std::byte* base, const Leniency& leniency) {
  if (record({Attachment::Kind::removal, address_of(base)})) return;
  leniency.tolerate(Habit::loose_attachment, ErrorClass::rma_attach,
                    "base is {:#x}, where no attached memory starts", address_of(base));
}

/// As Attachments::apply.
bool Memory::record(const Attachment& change) {
  if (log_head_ == nullptr) return attached_.apply(change);
  bool is_valid = false;
  endpoint_.progress().wait_until([&] {
    return node_.try_guarded(*own_->control, [&] {
      is_valid = attached_.apply(change);
      if (is_valid) log_.append(*log_head_, change, attached_);
    });
  });
  return is_valid;
}

std::optional<ReceiveBuffer> Memory::resolve(const Extent& part, Offset displacement, Count count,
                                             const Datatype* type, Fault& fault,
                                             const Attachments* attached) const {
  if (attached == nullptr) attached = &attached_;
  constexpr Offset most = std::numeric_limits<Offset>::max();
  const bool dynamic = flavour_ == Flavour::dynamic;
  const Span touched =
      type == nullptr ? Span{0, count} : span_of(count, *type).value_or(Span{-most, most});
  if (const auto offset = offset_in(dynamic ? Extent{.size = most} : part, displacement, touched)) {
    std::byte* origin = displaced(part.base, *offset);
    const auto buffer = type == nullptr ? ReceiveBuffer::raw(origin, count)
                                        : ReceiveBuffer::of(origin, count, *type);
    if (!dynamic || attached->covers(Span{*offset + touched.lower, *offset + touched.upper}) ||
        attached->covers(buffer)) {
      return buffer;
    }
  }
  fault = {displacement, touched, part.size, dynamic ? 0 : part.unit};
  return {};
}

ReceiveBuffer Memory::require(const Extent& part, const Place& place,
                              const Attachments* attached) const {
  Fault fault;
  const std::optional<ReceiveBuffer> memory =
      resolve(part, place.displacement, place.count, &place.type, fault, attached);
  if (!memory) fail(ErrorClass::rma_range, "{}", fault.describe(place.rank));
  return *memory;
}

bool Memory::try_update(Segment& segment, const Update& update, const ReceiveBuffer& target,
                        const std::byte* operand, std::byte* result) {
  // With no other rank at this memory, the rank's own lock makes every update atomic.
  if (segments_.size() == 1 && log_head_ == nullptr) {
    update.apply_guarded(target, operand, result, {}, endpoint_.pool());
    return true;
  }
  return node_.try_guarded(*segment.control, [&] {
    Span zone = segment.control->zone.span();
    const Offset base = address_of(segment.base);
    zone = zone.lower < zone.upper ? Span{base + zone.lower, base + zone.upper} : Span{};
    update.apply_guarded(target, operand, result, zone, endpoint_.pool());
  });
}

}  // namespace tutti::rma

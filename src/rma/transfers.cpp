// The operations of a window, in full. window.hpp has their short paths.

#include <algorithm>
#include <cstdlib>

#include "rma/window.hpp"

namespace tutti::rma {
namespace {

using Action = Record::Action;

void check_fits(const char* sender, Count sent, const char* receiver, Count room) {
  if (sent <= room) return;
  fail(ErrorClass::truncate, "the {} has {} bytes of data, but the {} has room for {}", sender,
       sent, receiver, room);
}

/// A part of a buffer that an operation may lack.
template <class Buffer>
Buffer part_of(const Buffer& buffer, Count first, Count bytes) {
  return buffer.bytes == 0 ? Buffer() : buffer.window(first, bytes);
}

}  // namespace

/// Checks the epoch and the range. The Way is empty if nothing is to move.
Window::Way Window::find_way(const Place& place, Count bytes) {
  if (place.displacement < 0 && flavour_ != Flavour::dynamic) {
    fail(ErrorClass::disp, "target_disp is {}, but must not be negative", place.displacement);
  }
  Way way{.segment = memory_->find(place.rank)};
  if (way.segment == nullptr) way.target = &dispatcher_->target(place.rank);
  admit_operation(place.rank, way.segment != nullptr ? way.segment->access : way.target->access,
                  way.target);
  if (bytes == 0) return {};
  if (way.segment == nullptr && !is_uniform_) return way;
  // Where all parts are alike, this rank's own stands in for the target's.
  Fault fault;
  const std::optional<ReceiveBuffer> memory =
      memory_->resolve(way.segment != nullptr ? *way.segment : memory_->own(), place.displacement,
                       place.count, &place.type, fault);
  if (!memory) fail(ErrorClass::rma_range, "{}", fault.describe(place.rank));
  if (way.segment != nullptr) way.memory = *memory;
  return way;
}

void Window::put(const SendBuffer& from, const Place& to, Ticket* ticket) {
  if (to.rank == no_process) return;
  check_fits("origin", from.bytes, "target", to.bytes());
  const Way way = find_way(to, from.bytes);
  if (way.segment != nullptr) {
    datatype::copy(from, way.memory.window(0, from.bytes));
    has_stored_ = true;
  } else if (way.target != nullptr) {
    dispatcher_->add(*way.target, {.action = Action::put, .bytes = from.bytes}, to, from, {},
                     ticket);
  }
}

void Window::get(const ReceiveBuffer& to, const Place& from, Ticket* ticket) {
  if (from.rank == no_process) return;
  const Count bytes = from.bytes();
  if (bytes > to.bytes) [[unlikely]] {
    if (to.bytes > 0) check_fits("target", bytes, "origin", to.bytes);
    leniency_.tolerate(Habit::get_into_nothing, ErrorClass::truncate,
                       "the target has {} bytes of data, but the origin has room for 0", bytes);
    find_way(from, 0);
    return;
  }
  const Way way = find_way(from, bytes);
  if (way.segment != nullptr) {
    datatype::copy(way.memory, to.window(0, bytes));
    patience_ -= cost_of_look;
  } else if (way.target != nullptr) {
    dispatcher_->add(*way.target, {.action = Action::get, .fetches = true, .bytes = bytes}, from,
                     {}, to.window(0, bytes), ticket);
  }
}

void Window::accumulate(const SendBuffer& operand, const ReceiveBuffer* result, const Place& place,
                        const Update& update, Ticket* ticket) {
  if (place.rank == no_process) return;
  const Count updated = update.recipe().compares ? place.bytes() : operand.bytes;
  check_fits("origin", updated, "target", place.bytes());
  if (result != nullptr) check_fits("target", place.bytes(), "result", result->bytes);
  if (updated % update.element_bytes() != 0) {
    fail(ErrorClass::type,
         "the origin has {} bytes of data, but the target's elements have {} each", updated,
         update.element_bytes());
  }
  const Count touched = result != nullptr ? place.bytes() : updated;
  const Way way = find_way(place, touched);
  if (updated > 0) update_part(way, place, {0, updated}, operand, result, update, ticket);
  // What the origin has no operand for is only fetched.
  if (updated < touched) {
    Recipe reading = update.recipe();
    reading.operation = op::Builtin::no_op;
    update_part(way, place, {updated, touched}, {}, result, Update(reading, nullptr), ticket);
  }
}

bool Window::try_update_word(const void* operand, void* result, const Place& place,
                             const op::Operation& operation) {
  const Count width = std::abs(atomic_width_of(place.type));
  if (width == 0 || !operation.is_builtin()) return false;
  const Recipe recipe{.operation = *operation.builtin(), .basic = place.type.shape().basic};
  const op::Kernel kernel = operation.kernel(recipe.basic);
  const bool is_valid = kernel != nullptr || recipe.operation == op::Builtin::replace ||
                        (recipe.only_reads() && result != nullptr);
  std::byte* element = is_valid ? find_element(place, width) : nullptr;
  if (element == nullptr) return false;
  update_word(element, recipe, kernel, operand, result);
  if (result != nullptr) patience_ -= cost_of_look;
  return true;
}

/// Updates the packed bytes `part` of the target, piece by piece.
void Window::update_part(const Way& way, const Place& place, Span part, const SendBuffer& operand,
                         const ReceiveBuffer* result, const Update& update, Ticket* ticket) {
  const Recipe& recipe = update.recipe();
  for (Count first = part.lower; first < part.upper;) {
    const Count rest = part.upper - first;
    const Count bytes = rest <= largest_inline ? rest : std::min(rest, update.piece_bytes());
    const SendBuffer operand_piece = part_of(operand, first, recipe.operand_bytes(bytes));
    const ReceiveBuffer result_piece =
        result != nullptr ? result->window(first, bytes) : ReceiveBuffer();
    if (way.segment != nullptr) {
      update_directly(*way.segment, way.memory.window(first, bytes), operand_piece,
                      result != nullptr ? &result_piece : nullptr, update);
    } else {
      const Record record{.action = Action::update,
                          .fetches = result != nullptr,
                          .recipe = recipe,
                          .skipped = first,
                          .bytes = bytes};
      dispatcher_->add(*way.target, record, place, operand_piece, result_piece, ticket);
    }
    first += bytes;
  }
}

void Window::update_directly(Segment& segment, const ReceiveBuffer& target,
                             const SendBuffer& operand, const ReceiveBuffer* result,
                             const Update& update) {
  Pool& pool = endpoint_.pool();
  const Scratch packed_operand(pool, operand.contiguous() ? 0 : operand.bytes);
  const Scratch packed_result(pool, result == nullptr || result->contiguous() ? 0 : result->bytes);
  if (!operand.contiguous()) datatype::pack(operand, packed_operand.data());
  const std::byte* in = operand.contiguous() ? operand.address : packed_operand.data();
  std::byte* out =
      result != nullptr && result->contiguous() ? result->address : packed_result.data();

  message::Progress& progress = endpoint_.progress();
  if (target.bytes == update.element_bytes() && target.contiguous() &&
      update.is_lock_free_at(target.address) && flavour_ != Flavour::dynamic) {
    const Offset offset = target.address - segment.base;
    progress.wait_until([&] {
      return segment.control->zone.covers(offset, target.bytes) ||
             memory_->try_widen_zone(segment, offset, target.bytes);
    });
    update.apply_atomically(target.address, in, out);
  } else {
    progress.wait_until([&] { return memory_->try_update(segment, update, target, in, out); });
    has_stored_ = true;
  }
  if (result == nullptr) return;
  if (!result->contiguous()) datatype::unpack(out, *result);
  patience_ -= cost_of_look;
}

}  // namespace tutti::rma

// The operations of a window, in full. window.hpp has their short paths.

#include <cstdlib>

#include "rma/window.hpp"

namespace tutti::rma {
namespace {

void check_fits(const char* sender, Count sent, const char* receiver, Count room) {
  if (sent <= room) return;
  fail(ErrorClass::truncate, "the {} has {} bytes of data, but the {} has room for {}", sender,
       sent, receiver, room);
}

}  // namespace

/// Checks the epoch.
Target& Window::open_target(const Place& place) {
  if (place.displacement < 0 && flavour_ != Flavour::dynamic) {
    fail(ErrorClass::disp, "target_disp is {}, but must not be negative", place.displacement);
  }
  Target& found = target(place.rank);
  admit_operation(found);
  return found;
}

void Window::put(const SendBuffer& from, const Place& to, OperationRequest* request) {
  if (to.rank == no_process) return;
  check_fits("origin", from.bytes, "target", to.bytes());
  Target& target = open_target(to);
  if (from.bytes > 0) target.put(from, to, request);
}

void Window::get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) {
  if (from.rank == no_process) return;
  const Count bytes = from.bytes();
  if (bytes > to.bytes) [[unlikely]] {
    if (to.bytes > 0) check_fits("target", bytes, "origin", to.bytes);
    leniency_.tolerate(Habit::get_into_nothing, ErrorClass::truncate,
                       "the target has {} bytes of data, but the origin has room for 0", bytes);
    open_target(from);
    return;
  }
  Target& target = open_target(from);
  if (bytes > 0) target.get(to.window(0, bytes), from, request);
}

void Window::accumulate(const SendBuffer& operand, const ReceiveBuffer* result, const Place& place,
                        const Update& update, OperationRequest* request) {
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
  Target& target = open_target(place);
  if (updated > 0) target.update({place, update, operand, result, request}, {0, updated});
  // What the origin has no operand for is only fetched.
  if (updated < touched) {
    Recipe reading = update.recipe();
    reading.operation = op::Builtin::no_op;
    target.update({place, Update(reading, nullptr), {}, result, request}, {updated, touched});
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
  if (!is_valid) return false;
  if (std::byte* element = find_element(place, width)) {
    update_word(element, recipe, kernel, operand, result);
  } else if (!try_under_guard(place, recipe, kernel, operand, result)) {
    return false;
  }
  if (result != nullptr) direct_.patience -= cost_of_look;
  return true;
}

bool Window::try_compare_under_guard(const void* value, const void* expected, void* result,
                                     const Place& place) {
  const auto width = static_cast<std::size_t>(place.type.size());
  std::array<std::byte, 2 * sizeof(std::uint64_t)> operand{};
  std::memcpy(operand.data(), value, width);
  std::memcpy(operand.data() + width, expected, width);
  const Recipe recipe{.basic = place.type.shape().basic, .compares = true};
  if (!try_under_guard(place, recipe, nullptr, operand.data(), result)) return false;
  direct_.patience -= cost_of_look;
  return true;
}

/// For one element of this rank's own part, where its neighbours' kernel updates it too.
bool Window::try_under_guard(const Place& place, const Recipe& recipe, op::Kernel kernel,
                             const void* operand, void* result) {
  if (memory_->has_atomic_zones() || exported_) return false;
  const Count width = place.type.size();
  std::byte* element = find_quickly(place, width);
  return element != nullptr && is_aligned(element, width) &&
         memory_->node().try_guarded(*memory_->own().control, [&] {
           update_word(element, recipe, kernel, operand, result);
         });
}

}  // namespace tutti::rma

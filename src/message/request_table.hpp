#pragma once

#include <cstdint>
#include <vector>

#include "platform/packet.hpp"

namespace tutti::message {

using platform::RequestId;

/// The requests that packets may name. An id is a slot and its generation, so a packet that comes
/// after its request has failed finds nothing.
template <class Request>
class RequestTable {
 public:
  RequestId add(Request& request) {
    if (first_free_ == slots_.size()) slots_.push_back({nullptr, 1, first_free_ + 1});
    const std::uint32_t index = first_free_;
    Slot& slot = slots_[index];
    first_free_ = slot.next_free;
    slot.request = &request;
    return RequestId{std::uint64_t{slot.generation} << 32 | index};
  }

  /// Takes RequestId::none too.
  void remove(RequestId id) {
    if (id == RequestId::none) return;
    Slot& slot = slots_[index_of(id)];
    slot = {nullptr, slot.generation % UINT32_MAX + 1, first_free_};
    first_free_ = index_of(id);
  }

  Request* find(RequestId id) const {
    if (index_of(id) >= slots_.size()) return nullptr;
    const Slot& slot = slots_[index_of(id)];
    return slot.generation == static_cast<std::uint64_t>(id) >> 32 ? slot.request : nullptr;
  }

  /// `visit` may add and remove requests.
  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t index = 0, end = slots_.size(); index < end; ++index) {
      if (slots_[index].request != nullptr) visit(*slots_[index].request);
    }
  }

 private:
  struct Slot {
    Request* request;
    std::uint32_t generation;  ///< Never zero.
    std::uint32_t next_free;
  };

  static std::uint32_t index_of(RequestId id) { return static_cast<std::uint32_t>(id); }

  std::vector<Slot> slots_;
  std::uint32_t first_free_ = 0;
};

}  // namespace tutti::message

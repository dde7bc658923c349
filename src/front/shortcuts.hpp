#pragma once

#include <array>
#include <cstdint>

#include "front/arguments.hpp"
#include "front/data.hpp"
#include "runtime/rank.hpp"

// The usual case of the calls that programs make most. An entry point tries it before it does
// anything else, and goes on if it returns false. So a shortcut reports no fault, and gives up with
// nothing done, or with its arguments changed to what is left to do.
//
// It may keep no object alive, so it uses none of the program's after a poll.

namespace tutti::front {

/// Of the predefined types before the pairs, some of which have gaps.
inline constexpr auto gapless_sizes = [] {
  std::array<std::uint8_t, static_cast<std::size_t>(datatype::Basic::float_int)> sizes{};
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    sizes[index] = static_cast<std::uint8_t>(datatype::basic_table[index].size);
  }
  return sizes;
}();

/// With `locks`, for a rank that has endpoint locks, and otherwise for one that needs no lock.
template <class Abi, bool locks>
class Shortcut {
  using Comm = typename Abi::Comm;
  using Type = typename Abi::Datatype;
  using Status = typename Abi::Status;
  using RequestHandle = typename Abi::Request;
  using Communicator = comm::Communicator;
  using Request = message::Request;

 public:
  explicit Shortcut(runtime::Rank& rank) : rank_(rank), handles_(&rank.first_handles()) {}
  Shortcut(const Shortcut&) = delete;
  Shortcut& operator=(const Shortcut&) = delete;
  [[gnu::always_inline]] ~Shortcut() {
    if constexpr (locks) endpoint().lock().unlock();
  }

  // Each of these is called once, and takes the lock before it can return.

  [[gnu::always_inline]] bool send(const void* address, Count count, Type type, int destination,
                                   int tag, Comm handle) {
    const Communicator* comm = enter(handle);
    if (comm == nullptr || !try_send(address, count, type, destination, tag, *comm)) return false;
    endpoint().progress().keep_moving();
    return true;
  }

  [[gnu::always_inline]] bool isend(const void* address, Count count, Type type, int destination,
                                    int tag, Comm handle, RequestHandle* request) {
    const Communicator* comm = enter(handle);
    message::SpareRequests& spares = handles_->finished_sends;
    if (comm == nullptr || request == nullptr || spares.empty() ||
        !try_send(address, count, type, destination, tag, *comm)) [[unlikely]] {
      return false;
    }
    *request = encode(spares.take_one());
    return true;
  }

  [[gnu::always_inline]] bool recv(void* address, Count count, Type type, int source, int tag,
                                   Comm handle, Status* status) {
    const Communicator* comm = enter(handle);
    message::ReceiveBuffer buffer;
    return comm != nullptr && can_receive(source, tag, *comm) &&
           read(address, count, type, buffer) && try_receive(source, tag, *comm, buffer, status);
  }

  [[gnu::always_inline]] bool irecv(void* address, Count count, Type type, int source, int tag,
                                    Comm handle, RequestHandle* request) {
    const Communicator* comm = enter(handle);
    message::SpareRequests& spares = handles_->receives;
    message::ReceiveBuffer buffer;
    if (comm == nullptr || request == nullptr || spares.empty() ||
        !can_receive(source, tag, *comm) || !read(address, count, type, buffer)) [[unlikely]] {
      return false;
    }
    auto& receive = static_cast<message::ReceiveRequest&>(spares.take_one());
    *request = encode(receive);
    receive.reuse(route_from(source, tag, *comm), buffer);
    receive.set_first_owner(*comm);
    endpoint().post(receive);
    return true;
  }

  [[gnu::always_inline]] bool sendrecv(const void* sent, Count send_count, Type send_type,
                                       int& destination, int send_tag, void* received,
                                       Count receive_count, Type receive_type, int source,
                                       int receive_tag, Comm handle, Status* status) {
    const Communicator* comm = enter(handle);
    message::ReceiveBuffer buffer;
    if (comm == nullptr || !can_receive(source, receive_tag, *comm) ||
        !read(received, receive_count, receive_type, buffer) ||
        !try_send(sent, send_count, send_type, destination, send_tag, *comm)) {
      return false;
    }
    destination = Abi::no_process;
    return try_receive(source, receive_tag, *comm, buffer, status);
  }

  [[gnu::always_inline]] bool startall(int& count, RequestHandle*& requests) {
    if (!enter(requests, count)) return false;
    const HandleTable& table = handles_->requests.table();
    for (int index = 0; index < count; ++index) {
      const Request* request = find(table, requests[index]);
      if (request == nullptr || !request->is_confined() || !request->persistent() ||
          request->active()) {
        return false;
      }
    }
    const message::Cork cork(endpoint().progress());
    for (; count > 0; --count, ++requests) {
      Request* request = find(table, *requests);
      if (request == nullptr || request->active()) return false;
      request->start();
    }
    return true;
  }

  [[gnu::always_inline]] bool wait(RequestHandle* request, Status* status) {
    return waitall(1, request, status);
  }

  /// It waits only briefly, since the handles that follow are yet to be checked.
  [[gnu::always_inline]] bool waitall(int count, RequestHandle* requests, Status* statuses) {
    if (!enter(requests, count)) return false;
    const HandleTable& table = handles_->requests.table();
    RequestHandle* const end = requests + count;
    for (const RequestHandle* handle = requests; handle != end; ++handle) {
      const Request* request = find(table, *handle);
      if (request == nullptr && is_null(*handle)) [[unlikely]] {
        continue;
      }
      if (request == nullptr || !request->is_confined()) [[unlikely]] {
        return false;
      }
      if (request->done() ? request->status().error != ErrorClass::success
                          : !endpoint().progress().succeeds_soon(*request)) [[unlikely]] {
        return false;
      }
    }
    endpoint().progress().flush_network();
    if (Abi::is_ignored(statuses)) return finish_all(requests, end, {});
    return finish_all(requests, end, StatusOut<Abi>(statuses));
  }

 private:
  message::Endpoint& endpoint() const { return locks ? *handles_->endpoint : rank_.endpoint(); }

  [[gnu::always_inline]] void lock(runtime::EndpointHandles& handles) {
    handles_ = &handles;
    handles.endpoint->lock().lock();
  }

  /// Null unless the communicator is ready, and on the endpoint that is locked.
  [[gnu::always_inline]] const Communicator* enter(Comm handle) {
    const runtime::Token token = Abi::template decode<Communicator>(handle);
    if constexpr (locks) lock(rank_.handles_for_communicator(token));
    const runtime::Registry<Communicator>& registry = rank_.registry<Communicator>();
    if (token.row < runtime::Registry<Communicator>::rows) [[likely]] {
      return registry.predefined(token.row);
    }
    const Communicator* comm = registry.find(token.bits);
    return comm != nullptr && &comm->endpoint() == &endpoint() && !comm->is_pending() ? comm
                                                                                      : nullptr;
  }

  [[gnu::always_inline]] bool enter(const RequestHandle* requests, int count) {
    const bool is_array = requests != nullptr && count > 0;
    if constexpr (locks) {
      const std::uintptr_t first = is_array ? bits_of(*requests) : 0;
      lock(rank_.handles_at(runtime::EndpointHandles::index_in(first)));
    }
    return is_array;
  }

  template <class Void, class Buffer>
  [[gnu::always_inline]] bool read(Void* address, Count count, Type handle, Buffer& buffer) const {
    const runtime::Token token = Abi::template decode<datatype::Datatype>(handle);
    if (static_cast<std::uint64_t>(count) > INT32_MAX) return false;
    if (reinterpret_cast<std::uintptr_t>(address) <= in_place_address || Abi::is_in_place(address))
        [[unlikely]] {
      if (count != 0) return false;
    }
    if (token.row - 1 < gapless_sizes.size()) [[likely]] {
      buffer = Buffer::raw(address, count * gapless_sizes[token.row - 1]);
      return true;
    }
    const datatype::Datatype* type = rank_.registry<datatype::Datatype>().find(token.bits);
    if (type == nullptr || !type->committed() || type->size() > INT32_MAX) return false;
    buffer = Buffer::of(address, count, *type);
    return true;
  }

  static bool is_peer(int rank, const Communicator& comm) {
    return static_cast<unsigned>(rank) < static_cast<unsigned>(comm.peer_count());
  }
  static bool can_receive(int source, int tag, const Communicator& comm) {
    if (tag < 0 && tag != Abi::any_tag) [[unlikely]] {
      return false;
    }
    return is_peer(source, comm) || source == Abi::any_source;
  }
  [[gnu::always_inline]] static message::Route route_from(int source, int tag,
                                                          const Communicator& comm) {
    return comm.route_from(Abi::any_source == any_source || source >= 0 ? source : any_source,
                           Abi::any_tag == any_tag || tag >= 0 ? tag : any_tag);
  }

  [[gnu::always_inline]] bool try_send(const void* address, Count count, Type type, int destination,
                                       int tag, const Communicator& comm) const {
    message::SendBuffer data;
    return (destination | tag) >= 0 && destination < comm.peer_count() &&
           read(address, count, type, data) &&
           endpoint().try_send(comm.route_to(destination, tag), data);
  }

  [[gnu::always_inline]] bool try_receive(int source, int tag, const Communicator& comm,
                                          const message::ReceiveBuffer& buffer, Status* out) const {
    const StatusOut<Abi> status(Abi::is_ignored(out) ? nullptr : out);
    return endpoint().try_receive(route_from(source, tag, comm), buffer,
                                  [&](const message::Status& found) { status.store(found); });
  }

  static bool is_null(RequestHandle handle) {
    return handle == Abi::template encode<Request>(runtime::null_row);
  }
  [[gnu::always_inline]] static RequestHandle encode(const Request& request) {
    if (request.handle() < HandleTable::lowest_handle) __builtin_unreachable();
    return Abi::template encode<Request>(request.handle());
  }
  [[gnu::always_inline]] static Request* find(const HandleTable& table, RequestHandle handle) {
    return static_cast<Request*>(table.find_held_once(bits_of(handle)));
  }
  [[gnu::always_inline]] static std::uintptr_t bits_of(RequestHandle handle) {
    return Abi::template decode<Request>(handle).bits;
  }

  /// False if the array has a request twice.
  [[gnu::always_inline]] bool finish_all(RequestHandle* handle, RequestHandle* end,
                                         StatusOut<Abi> status) {
    HandleTable& table = handles_->requests.table();
    for (; handle != end; ++handle, status = status[1]) {
      Request* request = find(table, *handle);
      if (request == nullptr && !is_null(*handle)) [[unlikely]] {
        return false;
      }
      if (request != nullptr && request->is_reusable()) [[likely]] {
        status.store(request->status());
        request->recycle(table, static_cast<Handle>(bits_of(*handle)));
      } else if (request == nullptr || !request->active()) {
        status.store_empty();
        continue;
      } else {
        status.store(request->status());
        request->note_seen();
        if (request->persistent()) {
          request->deactivate();
          continue;
        }
        HandleTable::withdraw(*request);
      }
      *handle = Abi::template encode<Request>(runtime::null_row);
    }
    return true;
  }

  runtime::Rank& rank_;
  runtime::EndpointHandles* handles_;
};

/// An entry point that has a shortcut: runs `attempt` on the Shortcut that suits the rank, and if
/// there is none or it gives up, `general`. The rank is null before the first call.
template <class Abi, class Attempt, class General>
[[gnu::always_inline]] inline int by_shortcut(runtime::Rank* rank, const char* name,
                                              Attempt attempt, General general) {
  try {
    if (rank != nullptr && rank->is_active_and_unshared()) [[likely]] {
      Shortcut<Abi, false> shortcut(*rank);
      if (attempt(shortcut)) [[likely]] {
        return 0;
      }
    } else if (rank != nullptr && rank->has_endpoint_locks()) {
      Shortcut<Abi, true> shortcut(*rank);
      if (attempt(shortcut)) return 0;
    }
  } catch (...) {
    return Abi::to_error(report_exception(*rank, name));
  }
  const int code = general(__builtin_return_address(0));
  // No tail call: a call that waits is found by the name of this frame.
  asm volatile("");
  return code;
}

}  // namespace tutti::front

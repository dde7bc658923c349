#pragma once

#include <span>
#include <type_traits>

#include "front/arguments.hpp"
#include "front/data.hpp"
#include "front/inspection.hpp"
#include "front/scalars.hpp"
#include "front/shortcuts.hpp"
#include "front/trampolines.hpp"

namespace tutti::front {

/// A Call through one ABI, with the conversions that the generated entry points use. For a kind
/// whose `convert` is K in api/kinds.toml:
///
/// - `read_K` checks an argument and gives it in the core's terms;
/// - `defer_K` only translates it, for the front function to check where it is significant;
/// - `write_K` stores a result.
///
/// abi/standard.hpp shows what `Abi` provides.
template <class Abi>
class Entry : public Call, public Scalars<Abi> {
  using Comm = typename Abi::Comm;
  using Type = typename Abi::Datatype;
  using Status = typename Abi::Status;

 public:
  using Call::Call;

  /// Reports the exception that is being handled, and gives the code to return.
  [[gnu::always_inline]] int failed() const { return Abi::to_error(report()); }

  // The ways in for the options `endpoint` and `query` of api/README.md.

  [[gnu::always_inline]] void enter_with_comm(Comm handle) {
    enter_endpoint([&]() __attribute__((always_inline))->runtime::EndpointHandles & {
      return rank().handles_for_communicator(Abi::template decode<Communicator>(handle));
    });
  }
  [[gnu::always_inline]] void enter_with_requests(const typename Abi::Request* handles,
                                                  Count count = 1) {
    enter_with_first<Request>(handles, count);
  }
  [[gnu::always_inline]] void enter_with_message(const typename Abi::Message* handle) {
    enter_with_first<message::MatchedMessage>(handle, 1);
  }
  [[gnu::always_inline]] void enter_with_window() {
    enter_endpoint([&]() __attribute__((always_inline))->runtime::EndpointHandles &
                   { return rank().first_handles(); });
  }
  [[gnu::always_inline]] void enter_to_query_comm(Comm handle) {
    if (!may_query() || !is_predefined<Communicator>(handle)) enter_with_comm(handle);
  }
  [[gnu::always_inline]] void enter_to_query_datatype(Type handle) {
    if (!may_query() || !is_predefined<Datatype>(handle)) enter();
  }

  template <class T, class Value>
  [[gnu::always_inline]] static Named<Token> token(Named<Value> handle) {
    return {Abi::template decode<T>(handle.value), handle.name};
  }
  /// Gives the user a reference to `object`, or the null handle.
  template <class T>
  [[gnu::always_inline]] auto publish(const T* object) {
    return Abi::template encode<T>(
        object == nullptr ? runtime::null_row : rank().template registry<T>().publish(*object));
  }

  // Communicators, and ranks in the call's communicator

  [[gnu::always_inline]] Communicator& read_comm(Named<Comm> handle) {
    return communicator(defer_comm(handle));
  }
  static Named<Token> defer_comm(Named<Comm> handle) { return token<Communicator>(handle); }
  Communicator* read_comm_or_null(Named<Comm> handle) {
    return defer_comm(handle).value.row == runtime::null_row ? nullptr
                                                             : &read_comm_or_pending(handle);
  }
  /// Also takes one whose MPI_Comm_idup is under way, as bindings set up each new handle at once.
  [[gnu::always_inline]] Communicator& read_comm_or_pending(Named<Comm> handle) {
    auto& found = read<Communicator>(handle);
    report_to(&found);
    return found;
  }
  [[gnu::always_inline]] Communicator& read_intracomm(Named<Comm> handle) {
    return sided(defer_comm(handle), false);
  }
  Communicator& read_intercomm(Named<Comm> handle) { return sided(defer_comm(handle), true); }
  void write_comm(Comm* target, const Ref<Communicator>& made) {
    *target = publish(made.get());
    inspect_making(made);
    if (made && rank().tools() != nullptr) announce_communicator(rank(), *made);
  }

  [[gnu::always_inline]] int read_destination(Named<int> peer) const {
    if (is_peer(peer.value)) [[likely]] {
      return peer.value;
    }
    if (peer.value != Abi::no_process)
      refuse_rank(ErrorClass::rank, peer.name, peer.value, communicator());
    return no_process;
  }
  [[gnu::always_inline]] int read_source(Named<int> peer) const {
    return peer.value == Abi::any_source ? any_source : read_destination(peer);
  }
  [[gnu::always_inline]] int read_root(Named<int> root) const {
    if (is_peer(root.value)) [[likely]] {
      return root.value;
    }
    if (communicator().is_inter() && root.value == Abi::root_is_here) return root_is_here;
    if (communicator().is_inter() && root.value == Abi::no_process) return no_process;
    refuse_rank(ErrorClass::root, root.name, root.value, communicator());
  }

  // Other handles

  Datatype& read_datatype(Named<Type> handle) { return object<Datatype>(defer_datatype(handle)); }
  static Named<Token> defer_datatype(Named<Type> handle) { return token<Datatype>(handle); }
  static TypesArgument read_datatype_array(Named<const Type*> types, Count /*length*/ = 0) {
    return {{types.value, types.name}, [](const void* first, Count index) {
              return Abi::template decode<Datatype>(static_cast<const Type*>(first)[index]);
            }};
  }
  static std::span<Type> read_datatype_array(Named<Type*> types, Count length) {
    return array_of(types, length);
  }
  void write_datatype(Type* target, const Ref<Datatype>& made) {
    *target = publish(made.get());
    inspect_making(made);
  }

  Operation& read_op(Named<typename Abi::Op> handle) { return object<Operation>(defer_op(handle)); }
  static Named<Token> defer_op(Named<typename Abi::Op> handle) { return token<Operation>(handle); }
  void write_op(typename Abi::Op* target, const Ref<Operation>& made) {
    *target = publish(made.get());
  }

  const Group& read_group(Named<typename Abi::Group> handle) {
    const Group& group = read<Group>(handle);
    report_to_session_of(group);
    return group;
  }
  void write_group(typename Abi::Group* target, const Ref<const Group>& made) {
    *target = publish(made.get());
  }

  comm::Info& read_info(Named<typename Abi::Info> handle) { return read<comm::Info>(handle); }
  comm::Info* read_hints(Named<typename Abi::Info> handle) {
    return token<comm::Info>(handle).value.row == runtime::null_row ? nullptr : &read_info(handle);
  }
  void write_info(typename Abi::Info* target, const Ref<comm::Info>& made) {
    *target = publish(made.get());
  }

  const comm::ErrorHandler& read_errhandler(Named<typename Abi::Errhandler> handle) {
    return read<comm::ErrorHandler>(handle);
  }
  void write_errhandler(typename Abi::Errhandler* target,
                        const Ref<const comm::ErrorHandler>& made) {
    *target = publish(made.get());
  }

  const comm::Keyval& read_keyval(Named<int> handle) { return read<comm::Keyval>(handle); }
  AnyKeyval read_any_keyval(Named<int> handle) {
    const std::uintptr_t row = token<comm::Keyval>(handle).value.row;
    if (row == runtime::null_row || row >= runtime::Registry<comm::Keyval>::rows) {
      return {.own = &read_keyval(handle)};
    }
    return {.predefined = static_cast<runtime::Key>(row - 1)};
  }
  void write_keyval(int* target, const Ref<comm::Keyval>& made) { *target = publish(made.get()); }

  // Requests, messages and statuses

  Request& read_request(Named<typename Abi::Request> handle) {
    auto& request = read<Request>(handle);
    report_to(request.owner());
    return request;
  }
  Request* read_request_or_null(Named<typename Abi::Request> handle) {
    return token<Request>(handle).value.row == runtime::null_row ? nullptr : &read_request(handle);
  }
  template <class Slot>
  static std::span<Slot> read_request_array(Named<Slot*> handles, Count length) {
    return array_of(handles, length);
  }
  [[gnu::always_inline]] void write_request(typename Abi::Request* target,
                                            const Ref<Request>& made) {
    write_request(target, PublishedRequest{publish_request(made)});
  }
  [[gnu::always_inline]] static void write_request(typename Abi::Request* target,
                                                   PublishedRequest made) {
    *target = Abi::template encode<Request>(made.handle);
  }

  MessageSlot<Abi> read_message_slot(Named<typename Abi::Message*> slot) {
    const Named<Token> handle = token<message::MatchedMessage>(pointee(slot));
    if (handle.value.row == runtime::no_process_row) return {*slot.value, nullptr};
    auto& message = object<message::MatchedMessage>(handle);
    report_to(message.owner());
    return {*slot.value, &message};
  }
  void write_message(typename Abi::Message* target, const FoundMessage& found) {
    const Handle none = found.from_no_process ? runtime::no_process_row : runtime::null_row;
    *target = Abi::template encode<message::MatchedMessage>(
        found.message ? handles().messages.publish(*found.message) : none);
  }

  static StatusOut<Abi> read_status(Named<Status*> status) {
    return StatusOut<Abi>(Abi::is_ignored(status.value) ? nullptr : status.value);
  }
  static StatusOut<Abi> read_statuses(Named<Status*> statuses) { return read_status(statuses); }
  template <class MaybeConstStatus>
  static MaybeConstStatus& read_status_fields(Named<MaybeConstStatus*> status) {
    if (Abi::is_ignored(status.value)) refuse_null(status.name);
    return *status.value;
  }

  // Memory

  template <class Void>
  static Named<Void*> defer_buffer(Named<Void*> address) {
    if (!Abi::is_in_place(address.value)) return address;
    return {displaced<Void>(nullptr, in_place_address), address.name};
  }
  template <class Void, class Length>
  static DataArgument<Void> defer_data(Named<Void*> address, Named<Length> count,
                                       Named<Type> type) {
    return {defer_buffer(address), {count.value, count.name}, defer_datatype(type)};
  }
  template <class Void, class Length>
  [[gnu::always_inline]] Data<Void> read_data(Named<Void*> address, Named<Length> count,
                                              Named<Type> type) {
    return checked(*this, defer_data(address, count, type));
  }

  static NumbersArgument defer_count_array(NumbersArgument counts) { return counts; }
  template <class Void>
  static BlocksArgument<Void> defer_blocks(Named<Void*> address, NumbersArgument counts,
                                           NumbersArgument displacements, Named<Type> type) {
    return {defer_buffer(address), counts, displacements, defer_datatype(type)};
  }
  template <class Void>
  static TypedBlocksArgument<Void> defer_typed_blocks(Named<Void*> address, NumbersArgument counts,
                                                      NumbersArgument displacements,
                                                      Named<const Type*> types) {
    return {defer_buffer(address), counts, displacements, read_datatype_array(types)};
  }

  template <class Void, class Length>
  static Packed<Void> read_packed(Named<Void*> address, Named<Length> size) {
    return {address, {not_negative(size, ErrorClass::arg), size.name}};
  }

  /// Nothing for MPI_BUFFER_AUTOMATIC.
  static std::optional<void*> read_send_space(Named<void*> address) {
    if (address.value == Abi::automatic_buffer()) return std::nullopt;
    return address.value;
  }
  static void write_space_address(void* target, std::optional<void*> address) {
    *static_cast<void**>(target) = address.value_or(Abi::automatic_buffer());
  }

  template <class Int>
  static WeightsArgument<Int> read_weights(Named<Int*> weights) {
    const bool unweighted = Abi::is_unweighted(weights.value);
    const bool absent = unweighted || Abi::is_empty_weights(weights.value);
    return {{absent ? nullptr : weights.value, weights.name}, unweighted};
  }

  // Callbacks

  template <class Length>
  static ReductionFunction read_reduction(Named<void (*)(void*, void*, Length*, Type*)> user) {
    require_address(user);
    return {reinterpret_cast<op::UserFunction>(user.value), &call_reduction<Abi, Length>};
  }
  template <class Function>
  static ErrorFunction read_comm_handler(Named<Function> user) {
    require_address(user);
    return {reinterpret_cast<comm::UserFunction>(user.value),
            &call_error_handler<Abi, Communicator, Function>};
  }
  static CopyFunction read_comm_copy_function(auto user) {
    return copy_function<Abi, Communicator>(user.value);
  }
  static DeleteFunction read_comm_delete_function(auto user) {
    return delete_function<Abi, Communicator>(user.value);
  }
  static CopyFunction read_type_copy_function(auto user) {
    return copy_function<Abi, Datatype>(user.value);
  }
  static DeleteFunction read_type_delete_function(auto user) {
    return delete_function<Abi, Datatype>(user.value);
  }

 protected:
  template <class T, class Value>
  T& read(Named<Value> handle) {
    return object<T>(token<T>(handle));
  }

 private:
  template <class T, class Value>
  [[gnu::always_inline]] static bool is_predefined(Value handle) {
    return Abi::template decode<T>(handle).row < runtime::Registry<T>::rows;
  }

  /// On the endpoint of the first handle that is not null. The arguments are not checked yet.
  template <class T, class Value>
  [[gnu::always_inline]] void enter_with_first(const Value* handles, Count count) {
    enter_endpoint([&]() __attribute__((always_inline))->runtime::EndpointHandles & {
      for (Count index = 0; handles != nullptr && index < count; ++index) {
        const Token first = Abi::template decode<T>(handles[index]);
        if (first.row == runtime::null_row) continue;
        return rank().handles_at(runtime::EndpointHandles::index_in(first.bits));
      }
      return rank().first_handles();
    });
  }

  template <class T>
  [[gnu::always_inline]] void inspect_making(const Ref<T>& made) const {
    if (made && inspection() != nullptr) [[unlikely]] {
      inspection()->on_made(*made);
    }
  }

  [[gnu::always_inline]] bool is_peer(int rank) const {
    return static_cast<unsigned>(rank) < static_cast<unsigned>(communicator().peer_count());
  }
};

}  // namespace tutti::front

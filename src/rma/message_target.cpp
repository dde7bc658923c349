#include "rma/message_target.hpp"

namespace tutti::rma {

MessageTarget::MessageTarget(int rank, Dispatcher& dispatcher, Memory& memory, bool is_uniform)
    : Target(rank, nullptr),
      dispatcher_(dispatcher),
      queue_(rank),
      memory_(memory),
      is_uniform_(is_uniform) {}

void MessageTarget::check_range(const Place& place) {
  if (is_uniform_) memory_.require(memory_.own(), place);
}

void MessageTarget::put(const SendBuffer& from, const Place& to, OperationRequest* request) {
  check_range(to);
  dispatcher_.add(queue_, {.action = Record::Action::put, .bytes = from.bytes}, to, from, {},
                  request);
}

void MessageTarget::get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) {
  check_range(from);
  dispatcher_.add(queue_, {.action = Record::Action::get, .fetches = true, .bytes = to.bytes}, from,
                  {}, to, request);
}

void MessageTarget::update(const Accumulation& accumulation, Span part) {
  check_range(accumulation.place);
  accumulation.update.for_each_piece(part, [&](Count first, Count bytes) {
    const Record record{.action = Record::Action::update,
                        .fetches = accumulation.result != nullptr,
                        .recipe = accumulation.update.recipe(),
                        .skipped = first,
                        .bytes = bytes};
    dispatcher_.add(queue_, record, accumulation.place, accumulation.operand_for(first, bytes),
                    accumulation.result_for(first, bytes), accumulation.request);
  });
}

bool MessageTarget::lock(LockType type) {
  using enum Record::Action;
  dispatcher_.add(queue_, type == LockType::exclusive ? lock_exclusive : lock_shared);
  return false;
}

bool MessageTarget::unlock(LockType /*type*/) {
  dispatcher_.add(queue_, Record::Action::unlock);
  return false;
}

Ref<message::Request> MessageTarget::complete() {
  dispatcher_.add(queue_, Record::Action::complete);
  dispatcher_.send_open_batch(queue_);
  return nullptr;
}

}  // namespace tutti::rma

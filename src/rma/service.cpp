#include "rma/service.hpp"

namespace tutti::rma {
namespace {

using Action = Record::Action;

/// So that a flood of batches does not keep the rank from what it is waiting for.
constexpr int batches_per_turn = 32;

}  // namespace

void Service::Running::add(const Ref<message::Request>& request) {
  if (!request || request->done()) return;
  ++count_;
  request->set_listener(*this);
}

void Service::Running::on_done(const message::Request& /*request*/) {
  if (--count_ > 0 || origin_.linked()) return;
  Service& service = origin_.service;
  service.ready_.push_back(origin_);
  service.endpoint_.progress().schedule(service);
}

Service::Service(const comm::Communicator& comm, Memory& memory)
    : comm_(comm),
      endpoint_(comm.factory().services().endpoint),
      memory_(memory),
      inbox_(endpoint_.pool(), batch_capacity) {
  listen();
  endpoint_.progress().count_reactive(1);
}

Service::~Service() {
  closing_ = true;
  listening_->cancel();
  if (linked()) unlink();
  endpoint_.progress().count_reactive(-1);
}

void Service::listen() {
  listening_ = endpoint_.start_receive(comm_.route_from(any_source, batch_tag),
                                       ReceiveBuffer::raw(inbox_.data(), inbox_.size()));
  if (listening_->done()) {
    endpoint_.progress().schedule(*this);
  } else {
    listening_->set_listener(*this);
  }
}

void Service::on_done(const message::Request& /*request*/) {
  if (!closing_) endpoint_.progress().schedule(*this);
}

// The record of a later fence cannot have been served, as it follows an `await_fence`.
bool Service::has_reached_fence(int origin) const {
  const auto found = origins_.find(origin);
  return found != origins_.end() && found->second.last_fence > passed_fences_;
}

Count Service::pass_fence() {
  if (!want_fence_.empty()) {
    while (!want_fence_.empty()) ready_.push_back(want_fence_.pop_front());
    endpoint_.progress().schedule(*this);
    endpoint_.progress().notify_threads();
  }
  return ++passed_fences_;
}

bool Service::advance() {
  bool moved = take_batches();
  for (std::size_t turns = want_guard_.count(); turns > 0; --turns) {
    Origin& origin = want_guard_.pop_front();
    const Count position = origin.position;
    serve(origin);
    moved |= origin.position != position || !origin.linked();
  }
  while (true) {
    while (!ready_.empty()) {
      serve(ready_.pop_front());
      moved = true;
    }
    if (!admit(readers_, LockType::shared) && !admit(writers_, LockType::exclusive)) break;
  }
  // No message says when a neighbour lets go, but it does end this rank's sleep.
  if (!want_guard_.empty() || !readers_.empty() || !writers_.empty()) {
    endpoint_.progress().schedule(*this);
  }
  return moved;
}

bool Service::take_batches() {
  int count = 0;
  for (; count < batches_per_turn && listening_->done(); ++count) {
    const message::Status& status = listening_->status();
    Origin& origin = origins_.try_emplace(status.source, *this, status.source).first->second;
    const Scratch& batch = origin.batches.emplace_back(endpoint_.pool(), status.bytes);
    datatype::pack(SendBuffer::raw(inbox_.data(), status.bytes), batch.data());
    ++batch_count_;
    if (!origin.linked()) ready_.push_back(origin);
    listen();
  }
  return count > 0;
}

/// Gives the lock to those at the front of the queue that can have it. True if there were any.
bool Service::admit(Queue& waiting, LockType type) {
  bool any = false;
  while (!waiting.empty() && memory_.node().try_lock(*memory_.own().control, type)) {
    Origin& origin = waiting.pop_front();
    origin.held = type;
    origin.position += Record().length();
    ready_.push_back(origin);
    any = true;
  }
  return any;
}

void Service::stand_aside(Origin& origin, Queue& queue) {
  if (origin.linked()) origin.unlink();
  queue.push_back(origin);
}

void Service::serve(Origin& origin) {
  const message::Cork cork(endpoint_.progress());
  while (!origin.batches.empty()) {
    const Scratch& batch = origin.batches.front();
    while (origin.position < batch.size()) {
      const std::byte* cursor = batch.data() + origin.position;
      Record record;
      std::memcpy(&record, cursor, sizeof record);
      if (!perform(origin, record, cursor + sizeof record)) return;
      origin.operand = {};
      origin.position += record.length();
    }
    // The origin itself sees when its results have arrived.
    if (!origin.receives.any() && !origin.answered) answer(origin);
    if (origin.has_transfers()) return;
    origin.batches.pop_front();
    --batch_count_;
    origin.position = 0;
    origin.answered = false;
    if (std::exchange(origin.has_fence, false)) origin.last_fence = passed_fences_ + 1;
    origin.results.clear();
    origin.reply = {};
  }
}

void Service::answer(Origin& origin) {
  if (const std::optional<Fault> fault = std::exchange(origin.fault, std::nullopt)) {
    std::memcpy(origin.reply.extend(endpoint_.pool(), sizeof(Fault)), &*fault, sizeof(Fault));
  }
  origin.answered = true;
  origin.sends.add(
      endpoint_.send_or_start(comm_.route_to(origin.rank, reply_tag), origin.reply.contents(), {}));
}

bool Service::perform(Origin& origin, const Record& record, const std::byte* operand) {
  switch (record.action) {
    case Action::put: put(origin, record, operand); break;
    case Action::get: get(origin, record); break;
    case Action::update: return update(origin, record, operand);
    case Action::layout:
      if (!fetch_operand(origin, record, operand)) return false;
      origin.layout = decode_layout({operand, static_cast<std::size_t>(record.bytes)});
      break;
    case Action::lock_exclusive: stand_aside(origin, writers_); return false;
    case Action::lock_shared: stand_aside(origin, readers_); return false;
    case Action::unlock:
      if (origin.has_transfers()) return false;
      memory_.node().unlock(*memory_.own().control, origin.held);
      break;
    case Action::complete:
      if (origin.has_transfers()) return false;
      ++completions_;
      break;
    case Action::await_fence:
      if (passed_fences_ >= record.count) break;
      stand_aside(origin, want_fence_);
      return false;
    case Action::fence:
      origin.has_fence = true;
      origin.answered = record.waives_reply;
      break;
  }
  return true;
}

std::optional<ReceiveBuffer> Service::resolve(Origin& origin, const Record& record) {
  Fault fault;
  const std::optional<ReceiveBuffer> whole =
      memory_.resolve(memory_.own(), record.displacement, record.count,
                      record.typed ? origin.layout.get() : nullptr, fault);
  if (whole) return whole->window(record.skipped, record.bytes);
  if (!origin.fault) origin.fault = fault;
  return {};
}

void Service::put(Origin& origin, const Record& record, const std::byte* operand) {
  // The message of a put that is refused is received into no room at all.
  const ReceiveBuffer target = resolve(origin, record).value_or(ReceiveBuffer());
  if (record.is_inline()) {
    datatype::unpack(operand, target);
  } else {
    origin.receives.add(
        endpoint_.start_receive(comm_.route_from(origin.rank, operand_tag), target));
  }
}

void Service::get(Origin& origin, const Record& record) {
  const std::optional<ReceiveBuffer> target = resolve(origin, record);
  if (!target) {
    refuse_fetch(origin, record);
  } else if (record.is_inline()) {
    datatype::pack(*target, origin.reply.extend(endpoint_.pool(), record.bytes));
  } else {
    send_result(origin, *target);
  }
}

void Service::refuse_fetch(Origin& origin, const Record& record) {
  if (record.is_inline()) {
    std::fill_n(origin.reply.extend(endpoint_.pool(), record.bytes), record.bytes, std::byte{});
  } else {
    send_result(origin, {});
  }
}

void Service::send_result(Origin& origin, const SendBuffer& result) {
  origin.sends.add(endpoint_.send_or_start(comm_.route_to(origin.rank, result_tag), result, {}));
}

bool Service::fetch_operand(Origin& origin, const Record& record, const std::byte*& operand) {
  if (record.is_inline() || record.operand_bytes() == 0) return true;
  if (origin.operand.data() == nullptr) {
    origin.operand = Scratch(endpoint_.pool(), record.bytes);
    origin.receives.add(
        endpoint_.start_receive(comm_.route_from(origin.rank, operand_tag),
                                ReceiveBuffer::raw(origin.operand.data(), record.bytes)));
  }
  operand = origin.operand.data();
  return !origin.has_transfers();
}

bool Service::update(Origin& origin, const Record& record, const std::byte* operand) {
  if (!fetch_operand(origin, record, operand)) return false;
  const std::optional<ReceiveBuffer> target = resolve(origin, record);
  if (!target) {
    if (record.fetches) refuse_fetch(origin, record);
    return true;
  }
  const Count inline_bytes = record.is_inline() ? record.result_bytes() : 0;
  Scratch large_result(endpoint_.pool(), record.result_bytes() - inline_bytes);
  std::byte* result =
      inline_bytes > 0 ? origin.reply.extend(endpoint_.pool(), inline_bytes) : large_result.data();
  const Update update(record.recipe, &operations_[record.recipe.operation]);
  if (!memory_.try_update(memory_.own(), update, *target,
                          record.recipe.only_reads() ? nullptr : operand, result)) {
    origin.reply.shorten(inline_bytes);
    stand_aside(origin, want_guard_);
    return false;
  }
  if (large_result.size() > 0) {
    origin.results.push_back(std::move(large_result));
    send_result(origin, SendBuffer::raw(result, record.bytes));
  }
  return true;
}

}  // namespace tutti::rma

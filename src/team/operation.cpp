#include "team/operation.hpp"

#include <algorithm>
#include <tutti/team/element.hpp>
#include <tutti/team/error.hpp>

#include "team/environment.hpp"
#include "team/faults.hpp"
#include "team/text.hpp"

namespace tutti::detail {

void Operation::go_on(Step step, bool last) {
  next_ = step;
  made_last_call_ = last;
}

void Operation::check_calls() {
  comparison_ = std::make_unique<Comparison>(wire_, calls_, checks_);
  comparison_->exchange_terms();
  go_on(&Operation::look_for_difference);
}

void Operation::look_for_difference() {
  if (!comparison_->calls_differ()) {
    comparison_.reset();
    return compare_arguments();
  }
  comparison_->choose_roles();
  go_on(&Operation::describe_difference);
}

// A program may count on the exception that it gets without --check.
void Operation::describe_difference() {
  comparison_->exchange_descriptions();
  go_on(comparison_->all_seek_agreement() ? &Operation::compare_arguments
                                          : &Operation::report_difference);
}

// The barrier holds the other places until the job has ended.
void Operation::report_difference() {
  if (comparison_->reports())
    end_job(text("check: ", comparison_->cause(), comparison_->details()));
  wire_(MPI_Barrier, MPI_Ibarrier);
  go_on(&Operation::report_difference);
}

void Operation::compare_arguments() {
  const Layout& layout = wire_.team.layout;
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    agreement_.add(*calls_[slot], role(slot), fault_in(*calls_[slot], role(slot), layout.size()));
  }
  if (needs_agreement(*calls_[0], checks_)) {
    agreement_.exchange(wire_);
    return go_on(&Operation::judge);
  }
  if (!agreement_.holds() && layout.place_count() > 1) {
    end_job(text(calls_[0]->name, ": ", agreement_.objection()));
  }
  judge();
}

void Operation::judge() {
  if (agreement_.has_fault()) {
    agreement_.exchange_fault(wire_);
    return go_on(&Operation::refuse, true);
  }
  if (!agreement_.holds()) refuse();
  if (comparison_) return report_difference();
  const Call& call = *calls_[0];
  const bool wants_counts = call.varying && (call.receiver != nullptr || checks_ != Checks::none);
  if (wants_counts && !knows_counts_) return announce_counts();
  move_data();
}

void Operation::refuse() {
  const std::string details = comparison_ && !agreement_.has_fault() ? comparison_->details() : "";
  throw TeamError(text(calls_[0]->name, ": ", agreement_.objection(), details));
}

// The counts of a `v` form travel by the same pattern as its data, as blocks of one element.
void Operation::announce_counts() {
  const Call& first = *calls_[0];
  const int size = wire_.team.layout.size();
  const Call model{
      .kind = first.kind, .root = first.root, .count = 1, .element = element_of<Count>()};
  auto& movement = stage_.emplace<InnerMovement>();
  const std::span<Call> inner = movement.prepare(model, calls_.size());
  announced_.resize(calls_.size());
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    const Call& call = *calls_[slot];
    if (receives(call, role(slot))) {
      announced_[slot].resize(divides_destination(call.kind) ? size : 1);
    }
    inner[slot].source = divides_source(call.kind) ? call.send_counts.data() : &call.count;
    inner[slot].destination = announced_[slot].data();
  }
  movement.start(wire_);
  go_on(&Operation::take_counts);
}

void Operation::take_counts() {
  std::get<InnerMovement>(stage_).deliver(wire_.team);
  knows_counts_ = true;
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    Call& call = *calls_[slot];
    if (call.receiver == nullptr) {
      agreement_.add(call, role(slot), fault_in_expectation(call, announced_[slot]));
    } else if (divides_destination(call.kind)) {
      call.receive_counts = std::move(announced_[slot]);
    } else {
      call.count = announced_[slot][0];
    }
  }
  if (calls_[0]->receiver != nullptr) return move_data();
  agreement_.exchange(wire_);
  go_on(&Operation::judge);
}

void Operation::move_data() {
  const Kind kind = calls_[0]->kind;
  if (kind == Kind::split) {
    stage_.emplace<Collection>().start(wire_, calls_);
    return go_on(&Operation::divide);
  }
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    Call& call = *calls_[slot];
    if (kind == Kind::bcast) call.count = agreement_.count();
    if (call.receiver == nullptr || !receives(call, role(slot))) continue;
    call.destination = call.receiver->make_room(received_in_all(call, wire_.team.layout.size()));
  }
  if (is_reduction(kind)) {
    stage_.emplace<Reduction>().start(wire_, calls_);
  } else {
    stage_.emplace<Movement>().start(wire_, calls_);
  }
  go_on(&Operation::deliver, true);
}

void Operation::deliver() {
  if (auto* reduction = std::get_if<Reduction>(&stage_)) {
    reduction->deliver(wire_.team, calls_);
  } else {
    std::get<Movement>(stage_).deliver(wire_.team, calls_);
  }
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    const Call& call = *calls_[slot];
    if (call.receiver != nullptr && receives(call, role(slot))) call.receiver->on_filled();
  }
}

void Operation::divide() {
  std::vector<Choice> choices(wire_.team.layout.size());
  copy_bytes(choices.data(), std::get<Collection>(stage_).deliver(wire_.team),
             std::ssize(choices) * Count{sizeof(Choice)});
  stage_.emplace<Division>().start(wire_, choices);
  go_on(&Operation::deliver_teams);
}

void Operation::deliver_teams() { std::get<Division>(stage_).deliver(calls_); }

}  // namespace tutti::detail

// The two ways to perform a call: to its end, or behind a future.
#pragma once

#include <tutti/team/future.hpp>
#include <tutti/team/operators.hpp>

namespace tutti::detail {

struct NoOperator {
  void describe(Call& /*call*/) const {}
  bool borrows() const { return false; }
};

template <class T, class Function>
struct Using {
  void describe(Call& call) { call.op = operator_of<T>(function); }
  /// A callable's state may refer to its caller's variables.
  bool borrows() const { return !std::is_empty_v<Function> && !std::is_pointer_v<Function>; }

  Function function;
};

template <class Source, class Sink, class Op>
void describe(Call& call, Source& source, Sink& sink, Op& op) {
  source.describe(call);
  sink.describe(call);
  op.describe(call);
  const bool joins = call.kind == Kind::gather || call.kind == Kind::allgather;
  if (joins || (call.kind >= Kind::reduce && call.kind <= Kind::exscan)) {
    call.count = call.source_length;
  }
}

struct Blocking {
  static constexpr bool lasting = false;

  template <class Source, class Sink, class Op = NoOperator>
  static auto perform(const Seat& seat, Call&& call, Source source, Sink sink, Op op = {}) {
    describe(call, source, sink, op);
    run(seat, call);
    return sink.take();
  }
};

struct Asynchronous {
  /// Whether a source must outlive the function that makes the call.
  static constexpr bool lasting = true;

  template <class Source, class Sink, class Op = NoOperator>
  static auto perform(const Seat& seat, Call&& call, Source source, Sink sink, Op op = {}) {
    using Result = decltype(sink.take());
    // Owned through its base, which spares the compiler a control block for each kind of call.
    auto* made = new Started<Result, Source, Sink, Op>(source, sink, op);
    std::shared_ptr<TicketFor<Result>> ticket(static_cast<TicketFor<Result>*>(made));
    made->call = std::move(call);
    describe(made->call, made->source, made->sink, made->op);
    made->borrows = made->source.borrows() || made->sink.borrows() || made->op.borrows();
    start(seat, ticket);
    return Future<Result>(std::move(ticket));
  }

 private:
  template <class Result, class Source, class Sink, class Op>
  struct Started final : TicketFor<Result> {
    Started(Source& from, Sink& to, Op& with)
        : source(std::move(from)), sink(std::move(to)), op(std::move(with)) {}

    Result take() override { return sink.take(); }

    Source source;
    Sink sink;
    Op op;
  };
};

}  // namespace tutti::detail

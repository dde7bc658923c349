#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "collective/kind.hpp"
#include "front/data.hpp"
#include "replay/event.hpp"

namespace tutti::check {
class Inspector;
struct Operation;
struct Sizes;
struct Terms;
}  // namespace tutti::check

namespace tutti::front {

/// One call of a rank that is checked or recorded: it tells the check::Inspector what the call's
/// arguments ask for. Everything comes by value, so that the fast path builds none of it.
class Inspection {
 public:
  /// The arguments of one side of a message.
  struct Message {
    const void* address;
    Count count;
    const Datatype* type;
    message::Route route;

    template <class Void>
    [[gnu::always_inline]] static Message of(const Data<Void>& data, message::Route route) {
      return {data.address, data.count, &data.type, route};
    }
  };

  /// The buffer of one side of a collective, unchecked.
  using Side = std::variant<DataArgument<const void>, DataArgument<void>,
                            BlocksArgument<const void>, BlocksArgument<void>,
                            TypedBlocksArgument<const void>, TypedBlocksArgument<void>>;

  struct Reduction {
    const void* in;  ///< Equal to `out` if it is in place.
    void* out;
    Count count;  ///< For each rank, if it scatters.
    const Datatype* type;
    const Operation* operation;
    std::optional<int> root{};
    std::span<const Count> counts{};
  };

  /// What kind of one-sided call it is. It fits a register.
  struct Access {
    replay::Verb verb;
    Form form;
    bool is_get;
  };

  Inspection(runtime::Rank& rank, const char* call, platform::Site site);
  Inspection(const Inspection&) = delete;
  Inspection& operator=(const Inspection&) = delete;
  ~Inspection();

  message::Endpoint& endpoint() const { return rank_.endpoint(); }

  // These precede the start of the call's operation.

  void on_messages(Form form, std::optional<Message> sent, std::optional<Message> received,
                   const Communicator& comm);
  /// Does all of a send, and returns its request.
  [[gnu::cold]] Ref<Request> send(Form form, const void* address, Count count, const Datatype& type,
                                  int destination, int tag, const Communicator& comm,
                                  message::SendMode mode);
  /// Does all of a blocking receive.
  [[gnu::cold]] message::Status receive(Form form, void* address, Count count, const Datatype& type,
                                        int source, int tag, const Communicator& comm);
  /// For a standard send that is part of something else.
  message::SendMode standard_mode(const message::Route& route) const;
  void on_buffered_send(Form form, Message sent, const Communicator& comm);
  void on_matched_receive(Form form, Message received, const message::MatchedMessage& message);
  /// For one of the two, with all its partitions.
  void on_partitioned(std::optional<Message> sent, std::optional<Message> received, int partitions,
                      const Communicator& comm);
  /// It is to be marked as ready, or has been seen to arrive.
  void on_partition(const Request& request, int partition) const;
  /// A barrier, or any other collective whose arguments are not compared.
  void on_collective(Form form, collective::Kind kind, Communicator& comm);
  void on_bcast(Form form, Message buffer, int root, Communicator& comm);
  /// `root` is for the gathers and the scatters.
  void on_exchange(const Call& call, Form form, collective::Kind kind, Side sent, Side received,
                   std::optional<int> root, Communicator& comm);
  void on_reduction(Form form, collective::Kind kind, Reduction reduction, Communicator& comm);
  void on_one_sided(Access access, const rma::Window& window, int target, Count bytes) const;
  void on_start(const Request& request) const;

  /// Follows a blocking receive.
  void on_received(message::Status status);
  /// The program learns that a request is complete, and if `is_last` gives it up.
  void on_finished(const Request& request, bool is_last) const;

  // The program is given a handle.

  void on_made(const Request& request);
  void on_made(const Communicator& communicator);
  void on_made(const Datatype& type);
  void on_freed(const Object& object) const;

  check::Inspector& inspector() const { return rank_.inspector(); }

 private:
  check::Operation& open_operation(const Communicator& comm);
  check::Operation& open_messages(const std::optional<Message>& sent,
                                  const std::optional<Message>& received, const Communicator& comm);
  void launch(Form form);
  /// Null unless the rank writes a trace.
  check::Sizes* open_sizes(const check::Terms& terms);
  void launch_collective(const check::Terms& terms, Communicator& comm);

  runtime::Rank& rank_;
  const char* call_;
  platform::Site site_;
  bool is_outermost_;
  std::unique_ptr<check::Operation> operation_;  ///< Until it goes with its request.
};

}  // namespace tutti::front

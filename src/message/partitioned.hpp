#pragma once

#include <span>
#include <vector>

#include "message/endpoint.hpp"

// Partitioned communication. A send introduces itself to its receive once, when it is made, so
// they match in the order of their making. After that each partition of the send is an ordinary
// message on a context of the pair's own, with its index as the tag. So it leaves as soon as it is
// ready, with no handshake, and the order of messages keeps the rounds apart.

namespace tutti::message {

/// The introductions of a communicator have its context id plus this.
inline constexpr ContextId partitioned_context = 3;

/// What the two sides share.
class Partitioned : public Request {
 public:
  int partitions() const { return partitions_; }
  void cancel() final;
  void explain(Standstill& standstill) const final;

 protected:
  struct Introduction {
    ContextId context = 0;  ///< Of the data.
    Count partitions = 0;
    Count partition_bytes = 0;
  };

  /// `route` is as for an ordinary message.
  Partitioned(Endpoint& endpoint, Route route, int partitions, const datatype::Datatype* layout);

  /// Lives on until the introduction has left or arrived, as the next pair's would otherwise take
  /// its place. Null if it has left.
  void follow_introduction(const Ref<Request>& transfer);
  bool is_introduced() const { return introduced_; }
  virtual void on_introduced() {}
  /// The one that came before the introduction.
  NoteId note() const { return note_; }

  /// Counts a partition as done when `transfer` is, which is null if it is done already.
  void follow_partition(const Ref<Request>& transfer);
  void expect_partitions(Count partitions);
  /// For a change that no packet has announced.
  void count_done();

  void check_partition(int partition) const;

  Endpoint& endpoint() const { return endpoint_; }
  const Route& route() const { return route_; }

 private:
  struct Follower final : Listener {
    Follower(Partitioned& follower, void (Partitioned::*reaction)(const Request&))
        : request(follower), react(reaction) {}
    void on_done(const Request& transfer) override { (request.*react)(transfer); }

    Partitioned& request;
    void (Partitioned::*react)(const Request&);
  };

  void end_introduction(const Request& transfer);
  void end_partition(const Request& /*transfer*/) { count_done(); }

  Endpoint& endpoint_;
  Route route_;
  int partitions_;
  bool introduced_ = false;
  NoteId note_ = no_note;
  Count unfinished_ = 0;
  Ref<const datatype::Datatype> layout_;
  Follower introduction_follower_{*this, &Partitioned::end_introduction};
  Follower partition_follower_{*this, &Partitioned::end_partition};
};

class PartitionedSend final : public Partitioned {
 public:
  /// MPI_Psend_init. `context` is an id that nothing else has.
  static Ref<Request> prepare(Endpoint& endpoint, const Route& route, const SendBuffer& data,
                              int partitions, ContextId context);
  PartitionedSend(Endpoint& endpoint, const Route& route, const SendBuffer& data, int partitions,
                  ContextId context);

  // These send nothing if they fail.
  void mark_ready(std::span<const int> list);
  void mark_ready(int first, int last);

 private:
  void launch() override;
  template <class At>
  void mark_each_ready(std::size_t count, At at);
  void check_unready(int partition) const;
  void send(int partition);

  SendBuffer data_;
  Introduction introduction_;
  std::vector<bool> ready_;
};

class PartitionedReceive final : public Partitioned, Activity {
 public:
  /// MPI_Precv_init.
  static Ref<Request> prepare(Endpoint& endpoint, const Route& route, const ReceiveBuffer& buffer,
                              int partitions);
  PartitionedReceive(Endpoint& endpoint, const Route& route, const ReceiveBuffer& buffer,
                     int partitions);

  /// MPI_Parrived.
  bool test_arrival(int partition);

 private:
  void launch() override;
  void on_introduced() override;
  bool advance() override;
  void post_receives();
  bool has_arrived(int partition) const;

  ReceiveBuffer buffer_;
  Introduction introduction_;
  std::vector<Ref<Request>> receives_;  ///< One for each partition of the send.
};

}  // namespace tutti::message

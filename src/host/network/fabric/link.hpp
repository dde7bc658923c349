#pragma once

#include <deque>
#include <map>
#include <vector>

#include "host/network/fabric/deliveries.hpp"
#include "host/network/fabric/patrol.hpp"
#include "host/network/sentry.hpp"
#include "host/waiting.hpp"
#include "platform/transport.hpp"

namespace tutti::host::network {

/// A Link on libfabric. Each packet is one untagged message, a frame, between buffers of the link's
/// own. It asks no order of the provider: frames are numbered, and one that is early is parked.
class FabricLink final : public platform::Transport {
 public:
  /// What a port needs room for.
  static constexpr std::size_t most_operations = 512;

  /// `patience` is how long a host may be silent, or 0 for any time.
  FabricLink(Port& port, Directory& directory, platform::Clock& clock, ProcessId self,
             std::uint64_t mark, platform::Nanoseconds patience);
  FabricLink(const FabricLink&) = delete;
  FabricLink& operator=(const FabricLink&) = delete;
  ~FabricLink() override;

  const NetworkSignal& signal() const { return signal_; }
  /// Has `settled` wait until the sentry is watched.
  void set_sentry(const Sentry& sentry) { sentry_ = &sentry; }

  Abilities abilities() const override;
  platform::Outlet claim(ProcessId to, Count bulk_bytes) override;
  void publish() override;
  void flush() override;
  platform::Arrival peek() override;
  void consume() override;
  std::uint64_t expose(ProcessId from, std::span<std::byte> buffer,
                       platform::RequestId receive) override;
  bool write(ProcessId to, std::uint64_t key, std::span<const std::byte> data,
             platform::RequestId send) override;
  bool may_sleep() override;
  void part_from(ProcessId process) override;
  bool has_parted_from(ProcessId process) override;
  void take_leave() override;
  bool settled() override;

 private:
  enum class Purpose : std::uint32_t;
  struct Frame;
  struct Remote;

  /// A packet that lies in no frame.
  struct Parked {
    platform::Packet packet{};
    std::vector<std::byte> bulk;
    ProcessId from;
    Purpose purpose{};
  };

  Remote& remote(ProcessId process);
  Remote& addressed(ProcessId process);
  Frame* take_frame(Remote& to);
  int start_send(Frame& frame, Purpose purpose);
  bool signal(Remote& to, Purpose purpose);
  bool judge_send(Remote& to, int error);
  bool is_lost(Remote& to);
  void on_refusal(Remote& to);
  void judge_host(Remote& to);
  void judge_port(Remote& to);
  void attend_to(Remote& to);
  void owe(Remote& to, Purpose purpose);
  void tend();
  bool serve(Remote& to);
  void read_completions();
  void set_arrivals_aside();
  void post_receive(Frame& frame);
  void on_completion(const Completion& completion, bool sets_aside);
  void on_frame(Frame& frame, std::size_t bytes, bool sets_aside);
  void on_signal(Remote& from, Purpose purpose);
  void ask_for_receipts();
  void watch_gaps();
  void say_goodbye(Remote& to);
  bool is_done_with(Remote& peer, bool is_late);

  Port& port_;
  Directory& directory_;
  platform::Clock& clock_;
  const Sentry* sentry_ = nullptr;
  ProcessId self_;
  std::uint64_t mark_;
  platform::Nanoseconds patience_;
  NetworkSignal signal_;

  std::size_t frame_bytes_;
  std::unique_ptr<Frame[]> frames_;  // NOLINT(modernize-avoid-c-arrays): left untouched.
  Registration frame_memory_;
  std::vector<Frame*> spare_frames_;
  std::vector<Frame*> unposted_frames_;
  Frame* claimed_ = nullptr;
  std::size_t packets_in_flight_ = 0;
  Deliveries deliveries_;
  Patrol patrol_;

  std::map<ProcessId, std::unique_ptr<Remote>> remotes_;
  std::vector<Remote*> needy_;   ///< Those that the link has something to send to, or to wait for.
  std::vector<Remote*> loaded_;  ///< Those whose frames `flush` sees off.
  std::vector<Remote*> gapped_;  ///< Those that have early frames.
  platform::Nanoseconds gaps_watched_at_ = 0;
  bool had_news_ = false;     ///< Since the last read. Queries and receipts are none.
  bool was_refused_ = false;  ///< Since the last sleep.
  unsigned tendings_ = 0;
  platform::Nanoseconds leaving_until_ = 0;

  std::array<Completion, Port::completions_per_read> completions_;
  std::size_t next_completion_ = 0;
  std::size_t completion_count_ = 0;
  bool queue_was_emptied_ = false;
  platform::Arrival arrival_;
  Frame* opened_ = nullptr;  ///< Holds `arrival_`, unless the first of `ready_` does.
  std::deque<Parked> ready_;
};

}  // namespace tutti::host::network

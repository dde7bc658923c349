#pragma once

#include <unordered_map>

#include "host/recording/sheet_writer.hpp"
#include "platform/recorder.hpp"

namespace tutti::host::recording {

/// Turns a rank's calls into tallies and events on its sheet. A thread serves one at a time.
class SheetProfiler final : public platform::Profiler {
 public:
  SheetProfiler(const Sheet& sheet, JobId job, platform::Clock& clock, platform::Sites& sites);

  void enter(const char* call, platform::Site site) override;
  void leave() override;
  void on_region(bool is_open) override;
  void on_send(ProcessId to, const Envelope& envelope, Count bytes) override;
  void on_receive(ProcessId from, const Envelope& envelope, Count bytes,
                  std::uint64_t order) override;
  void on_collective(Count bytes) override;
  void on_one_sided(ProcessId target, Count bytes, bool is_get) override;
  void on_topology_traffic(ContextId topology, ProcessId peer, Count bytes) override;
  void note(const platform::TopologyNote& note) override;

  void note_network(std::string_view provider, std::string_view device) const;

 private:
  struct SiteKey {
    const char* call;
    platform::Site site;

    bool operator==(const SiteKey&) const = default;
  };
  struct KnownSite {
    std::uint32_t index;
    bool is_poll;
    bool finalises;
  };
  /// The messages that MPI keeps in order.
  struct Stream {
    Event::Type type;
    int peer, tag;
    std::uint32_t channel;

    bool operator==(const Stream&) const = default;
  };
  struct Hash {
    std::size_t operator()(const SiteKey& key) const noexcept;
    std::size_t operator()(const Stream& stream) const noexcept;
  };
  /// A thread's.
  struct OpenCall {
    KnownSite site;
    Nanoseconds begin, shared_begin;
    Count bytes;
    bool has_traffic;
    bool is_in_region;
    int lane = -1;  ///< It is kept between calls. Negative for none.
  };

  static OpenCall& own_call();
  const KnownSite& find_site(const SiteKey& key);
  int choose_lane(int last) const;
  Nanoseconds advance();
  void log_call(const OpenCall& call, Nanoseconds end);
  void count_traffic(ProcessId peer, bool is_read, Count bytes);
  void log_message(Event::Type type, ProcessId peer, const Envelope& envelope, Count bytes,
                   std::uint64_t order);
  std::uint32_t next_sequence(const Stream& stream);

  JobId job_;
  platform::Clock& clock_;
  platform::Sites& sites_;
  SheetWriter writer_;
  std::size_t most_streams_;
  Nanoseconds last_left_;  ///< When a call last ended.
  std::unordered_map<SiteKey, KnownSite, Hash> known_sites_;
  std::unordered_map<Stream, std::uint32_t, Hash> sequences_;
  int open_calls_ = 0;
  CallKind current_kind_ = CallKind::other;  ///< Of one of those.
  bool last_was_vain_poll_ = false;
};

}  // namespace tutti::host::recording

#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "base/error.hpp"
#include "base/packer.hpp"
#include "platform/packet.hpp"

// What it takes to say, after a run, what reordering would have saved. A topology is "kept" if the
// program allowed reordering and the settings did not. It goes by its communicator's context id.

namespace tutti::platform {

/// What one process knows of a kept topology without communicating.
struct TopologyPart {
  int rank = 0;  ///< In the constructor's communicator, which has `processes`.
  int processes = 0;
  int vertices = 0;
  int host = 0, socket = 0, cache = 0;
  std::vector<int> lengths, periods;     ///< Of a grid.
  std::vector<int> neighbours, weights;  ///< Of a graph: the edges that leave this rank's vertex.

  static auto fields(auto& self) {
    return std::tie(self.rank, self.processes, self.vertices, self.host, self.socket, self.cache,
                    self.lengths, self.periods, self.neighbours, self.weights);
  }
};

/// Says that a communicator is that of a kept topology, or was made from that.
struct TopologyNote {
  ContextId communicator = 0;
  ContextId topology = 0;
  std::optional<TopologyPart> part;  ///< From the topology's constructor.

  static auto fields(auto& self) { return std::tie(self.communicator, self.topology, self.part); }
};

/// What one process has sent to another, or read from it, on those communicators.
struct TopologyTraffic {
  /// The most entries of one process. It bounds the cost of a program in which all talk to all.
  static constexpr std::size_t most = 256;

  ContextId topology;
  int peer;
  Count bytes;

  /// Null if there is none.
  static TopologyTraffic* find(std::span<TopologyTraffic> entries, ContextId topology, int peer) {
    const auto found = std::ranges::find_if(entries, [&](const TopologyTraffic& entry) {
      return entry.peer == peer && entry.topology == topology;
    });
    return found != entries.end() ? &*found : nullptr;
  }
  static auto fields(auto& self) { return std::tie(self.topology, self.peer, self.bytes); }
};

/// All that is known of one process's kept topologies.
struct TopologyRecord {
  std::vector<TopologyNote> notes;  ///< Those that have a part.
  std::vector<TopologyTraffic> traffic;
  Count untallied_bytes = 0;  ///< For which `traffic` had no room.

  static auto fields(auto& self) {
    return std::tie(self.notes, self.traffic, self.untallied_bytes);
  }
};

/// Notes in shared memory, where zeros stand for none.
class TopologyNotes {
 public:
  /// A note that does not fit is dropped, which leaves its topology without an estimate.
  void add(const TopologyNote& note) {
    const std::string bytes = packed(note);
    if (size_ + bytes.size() > bytes_.size()) return;
    size_ += bytes.copy(&bytes_[size_], bytes.size());
    ++count_;
  }

  bool empty() const { return count_ == 0; }
  void clear() { size_ = count_ = 0; }

  /// As far as they can be read: the writer may have died, or have overwritten them.
  std::vector<TopologyNote> read() const {
    std::vector<TopologyNote> notes;
    Unpacker unpacker({bytes_.data(), std::min(size_, bytes_.size())});
    try {
      for (TopologyNote note; notes.size() < count_; note = {}) {
        unpacker.get(note);
        notes.push_back(note);
      }
    } catch (const Error&) {
      // The earlier ones still hold.
    }
    return notes;
  }

 private:
  std::size_t size_;
  std::size_t count_;
  std::array<char, 64 * kibibyte> bytes_;
};

/// Hears of kept topologies: the recorder of --report, or the simulator's scheduler.
class TopologyLog {
 public:
  /// Takes no simulated time, and sends nothing.
  virtual void note(const TopologyNote& note) = 0;

 protected:
  ~TopologyLog() = default;
};

}  // namespace tutti::platform

#pragma once

#include "rma/crates.hpp"
#include "rma/runs.hpp"
#include "shm/copier.hpp"
#include "shm/prefetch.hpp"

// The contents of a CommandBuffer, and the two ways to carry them out.

namespace tutti::rma {

/// A piece of an operation, whose range has been checked. Unless its target is one run at
/// `address`, a list of runs follows. The other places count from the start of the buffer.
struct Command {
  enum class Action : std::uint8_t { put, get, update };

  Action action;
  Recipe recipe;
  std::uint16_t listed;  ///< The entries of the list.
  std::uint16_t bytes;
  std::uint16_t operand;  ///< Zero if there is none, like the next two.
  std::uint16_t result;
  std::uint16_t next;
  Offset address;

  std::span<const Runs> runs() const { return {reinterpret_cast<const Runs*>(this + 1), listed}; }
};

/// A flag that is stored twice could undo what its reader did in between.
[[gnu::always_inline]] inline void copy_run(std::byte* to, const std::byte* from, Count bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

/// Fills a CommandBuffer. The caller writes the operands.
class CommandWriter {
 public:
  /// From this length on, data has cache lines of its own.
  static constexpr Count shortest_aligned = 4 * cache_line;

  CommandWriter(CommandBuffer& buffer, Listing* listing, std::uint32_t fences)
      : buffer_(buffer), link_(&buffer.header.first) {
    buffer.header = {listing, fences};
  }

  /// For a command's list, operand and result.
  Count room() const {
    return CommandBuffer::capacity - end_ - Count{sizeof(Command)} - most_padding;
  }
  /// From the lowest address that is updated to the highest.
  const Span& updated() const { return updated_; }

  /// Adds a command for as much of `target` as fits and is allowed, in whole elements. Null if the
  /// buffer is full.
  const Command* add(Command::Action action, const Recipe& recipe, bool fetches,
                     const ReceiveBuffer& target, Count most_bytes);

  /// For a burst of short commands, whose stores would otherwise wait for one line after another.
  void fetch_ahead() const {
    if (end_ + lead < CommandBuffer::capacity) shm::prefetch_for_writing(buffer_.at(end_ + lead));
  }

  /// Adds one that has room, and whose list is in place if it has any.
  [[gnu::always_inline]] const Command& append(Command::Action action, const Recipe& recipe,
                                               bool fetches, Offset address, ListedRuns listed) {
    auto& command = *reinterpret_cast<Command*>(buffer_.at(end_));
    *link_ = static_cast<std::uint16_t>(end_);
    link_ = &command.next;
    end_ += Count{sizeof(Command)} + listed.entries * Count{sizeof(Runs)};
    const Count operand = action == Command::Action::get ? 0 : recipe.operand_bytes(listed.bytes);
    command.action = action;
    command.recipe = recipe;
    command.listed = static_cast<std::uint16_t>(listed.entries);
    command.bytes = static_cast<std::uint16_t>(listed.bytes);
    command.operand = operand > 0 ? reserve(operand) : 0;
    command.result = fetches ? reserve_result(listed.bytes) : 0;
    command.next = 0;
    command.address = address;
    if (action == Command::Action::update) {
      const Span span =
          listed.entries > 0 ? span_of(command.runs()) : Span{address, address + listed.bytes};
      updated_.lower = std::min(updated_.lower, span.lower);
      updated_.upper = std::max(updated_.upper, span.upper);
      buffer_.header.has_updates = true;
    }
    return command;
  }

 private:
  static constexpr Count lead = 8 * cache_line;
  /// For aligning the start and the end of an operand and a result.
  static constexpr Count most_padding = 4 * cache_line;

  std::uint16_t reserve(Count bytes) {
    const Count step = bytes >= shortest_aligned ? cache_line : Count{alignof(Command)};
    const Count start = (end_ + step - 1) & -step;
    end_ = (start + bytes + step - 1) & -step;
    return static_cast<std::uint16_t>(start);
  }
  std::uint16_t reserve_result(Count bytes) {
    if (short_results_end_ + bytes > cache_line) return reserve(bytes);
    return static_cast<std::uint16_t>(
        std::exchange(short_results_end_, short_results_end_ + bytes));
  }

  CommandBuffer& buffer_;
  std::uint16_t* link_;  ///< To the next command.
  Count end_ = CommandBuffer::commands_at;
  Count short_results_end_ = CommandBuffer::short_results_at;
  Span updated_{std::numeric_limits<Offset>::max(), 0};
};

/// A CommandBuffer, and the crates that stand in for the data of its first command.
struct Commands {
  CommandBuffer& buffer;
  Crate* operand_crate = nullptr;
  Crate* result_crate = nullptr;

  const Command& at(Count offset) const { return *reinterpret_cast<Command*>(buffer.at(offset)); }
  const Command& first() const { return at(CommandBuffer::commands_at); }
  // Null if the command has none.
  std::byte* operand(const Command& command) const {
    return find(command, command.operand, operand_crate);
  }
  std::byte* result(const Command& command) const {
    return find(command, command.result, result_crate);
  }

 private:
  std::byte* find(const Command& command, Count offset, Crate* crate) const {
    if (crate != nullptr && &command == &first()) return crate->data.data();
    return offset == 0 ? nullptr : buffer.at(offset);
  }
};

/// Carries commands out. The caller holds the target's UpdateGuard if there are updates.
class CommandRunner {
 public:
  explicit CommandRunner(message::Endpoint& endpoint);

  /// In the target's process.
  void run_here(const Commands& commands);

  enum class Outcome : std::uint8_t {
    done,
    refused,  ///< What is left in the buffer can be offered to the target.
    broken,   ///< Only a part of an update was written back.
  };
  /// In the origin's process.
  Outcome run_by_kernel(const Commands& commands, const platform::MemoryCard& target);

 private:
  using Direction = platform::ProcessMemory::Direction;

  void get_here(const Commands& commands, const Command& command);
  void update_here(const Commands& commands, const Command& command);
  void apply(const Commands& commands, const Command& command, std::byte* packed);
  void add_runs(const Command& command, std::byte* packed);

  Pool& pool_;
  platform::ProcessMemory* kernel_;
  shm::Copier copier_;
  std::vector<platform::ProcessMemory::Run> runs_;
  Operations operations_;
};

}  // namespace tutti::rma

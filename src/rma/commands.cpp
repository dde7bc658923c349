#include "rma/commands.hpp"

#include <algorithm>
#include <bit>

#include "shm/prefetch.hpp"

namespace tutti::rma {
namespace {

/// A loop over runs takes so many steps for each line that its misses would come one after another.
void fetch_ahead(const void* start, Count bytes) {
  shm::prefetch_for_reading(start, std::min(bytes, 16 * kibibyte));
}

}  // namespace

const Command* CommandWriter::add(Command::Action action, const Recipe& recipe, bool fetches,
                                  const ReceiveBuffer& target, Count most_bytes) {
  // It holds a few of the widest elements, even if each has several runs.
  constexpr Count least_room = 8 * cache_line;
  const Count room = this->room();
  if (room < least_room) return nullptr;
  const Count operands = action == Command::Action::get ? 0 : recipe.operand_bytes(1);
  const Count copies = operands + (fetches ? 1 : 0);
  const auto whole_elements = [&](Count bytes) {
    if (bytes == target.bytes || action != Command::Action::update) return bytes;
    return bytes - bytes % datatype::info(recipe.basic).size;
  };
  ListedRuns listed{0, whole_elements(std::min(target.bytes, most_bytes))};
  if (!target.contiguous()) {
    auto* list = reinterpret_cast<Runs*>(buffer_.at(end_ + Count{sizeof(Command)}));
    listed = list_runs(target.window(0, listed.bytes), list, room, copies);
    if (const Count bytes = whole_elements(listed.bytes); bytes < listed.bytes) {
      listed = list_runs(target.window(0, bytes), list, room, copies);
    }
  } else if (listed.bytes * copies > room) {
    listed.bytes = whole_elements(room / copies & -cache_line);
  }
  if (listed.bytes == 0) return nullptr;
  return &append(action, recipe, fetches, address_of(target.address), listed);
}

CommandRunner::CommandRunner(message::Endpoint& endpoint)
    : pool_(endpoint.pool()),
      kernel_(endpoint.platform().process_memory),
      copier_(endpoint.platform().clock, endpoint.settings().bypass_cache) {}

void CommandRunner::run_here(const Commands& commands) {
  for (Count at = commands.buffer.header.first; at != 0;) {
    const Command& command = commands.at(at);
    auto* target = std::bit_cast<std::byte*>(command.address);
    at = command.next;
    // Each command says where the next one is, so their misses would not overlap either.
    if (at != 0) __builtin_prefetch(displaced(&command, 8 * cache_line));
    fetch_ahead(command.runs().data(), command.listed * Count{sizeof(Runs)});
    if (command.action == Command::Action::get) {
      get_here(commands, command);
    } else if (command.action == Command::Action::update) {
      update_here(commands, command);
    } else if (command.listed > 0) {
      fetch_ahead(commands.operand(command), command.bytes);
      scatter_runs(commands.operand(command), command.runs());
    } else if (commands.operand_crate != nullptr && &command == &commands.first()) {
      copy_crated(target, commands.operand(command), command.bytes);
    } else {
      copy_run(target, commands.buffer.at(command.operand), command.bytes);
    }
  }
}

[[gnu::always_inline]] inline void CommandRunner::get_here(const Commands& commands,
                                                           const Command& command) {
  const auto* source = std::bit_cast<const std::byte*>(command.address);
  std::byte* result = commands.result(command);
  if (command.listed > 0) {
    gather_runs(command.runs(), result);
  } else if (command.bytes < CommandWriter::shortest_aligned) {
    copy_run(result, source, command.bytes);
  } else if (result == commands.buffer.at(command.result)) {
    copier_.copy(result, source, command.bytes);
  } else {
    copy_crated(result, source, command.bytes);
  }
}

void CommandRunner::update_here(const Commands& commands, const Command& command) {
  if (command.listed == 0) {
    return apply(commands, command, std::bit_cast<std::byte*>(command.address));
  }
  const Scratch packed(pool_, command.bytes);
  gather_runs(command.runs(), packed.data());
  apply(commands, command, packed.data());
  if (!command.recipe.only_reads()) scatter_runs(packed.data(), command.runs());
}

void CommandRunner::apply(const Commands& commands, const Command& command, std::byte* packed) {
  const Update update(command.recipe, &operations_[command.recipe.operation]);
  update.apply_plainly(packed, command.bytes, commands.operand(command), commands.result(command));
}

void CommandRunner::add_runs(const Command& command, std::byte* packed) {
  const auto add = [&](Offset address, Count bytes) {
    runs_.push_back({static_cast<std::uintptr_t>(address), packed, bytes});
    packed += bytes;
  };
  if (command.listed == 0) add(command.address, command.bytes);
  for_each_entry(command.runs(), [&](const Runs& runs) {
    runs.for_each_address([&](Offset address) { add(address, runs.bytes); });
  });
}

// Puts that follow each other share a system call, and so do gets. Either can be repeated.
CommandRunner::Outcome CommandRunner::run_by_kernel(const Commands& commands,
                                                    const platform::MemoryCard& target) {
  for (std::uint16_t& first = commands.buffer.header.first; first != 0;) {
    const Command& command = commands.at(first);
    std::uint16_t next = first;
    runs_.clear();
    if (command.action == Command::Action::update) {
      const Scratch packed(pool_, command.bytes);
      add_runs(command, packed.data());
      if (!kernel_->copy_runs(target, Direction::read, runs_)) return Outcome::refused;
      apply(commands, command, packed.data());
      // A comparison that has failed must not undo a put that releases the program's own lock.
      const bool is_unchanged =
          command.result != 0 &&
          std::memcmp(commands.result(command), packed.data(), command.bytes) == 0;
      if (!is_unchanged && !kernel_->copy_runs(target, Direction::write, runs_)) {
        return Outcome::broken;
      }
      next = command.next;
    } else {
      const bool puts = command.action == Command::Action::put;
      while (next != 0 && commands.at(next).action == command.action) {
        const Command& alike = commands.at(next);
        add_runs(alike, puts ? commands.operand(alike) : commands.result(alike));
        next = alike.next;
      }
      if (!kernel_->copy_runs(target, puts ? Direction::write : Direction::read, runs_)) {
        return Outcome::refused;
      }
    }
    first = next;
  }
  return Outcome::done;
}

}  // namespace tutti::rma

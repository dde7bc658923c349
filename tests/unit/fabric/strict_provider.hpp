#pragma once

#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <random>
#include <set>

#include "host/network/fabric/port.hpp"

namespace tutti::test {

namespace fabric = host::network::fabric;

/// A provider that takes every liberty that libfabric's manual gives to hardware: it refuses calls,
/// reorders messages, reads buffers late, writes to contexts, wants memory registered and bound,
/// matches only some bits of a tag, limits sizes and queues, and has no descriptor to sleep on. Its
/// only atomics are the sum and the compare-and-swap of up to four 64-bit integers.
///
/// libfabric's calls carry no state but their objects, so there is one at a time.
class StrictProvider {
 public:
  static constexpr std::size_t largest_message = 20'000;
  static constexpr std::size_t queue_size = 8;
  static constexpr std::uint64_t tag_bits = 0xff'ffff;

  explicit StrictProvider(unsigned seed) : random_(seed) {
    current = this;
    fill_tables();
  }
  StrictProvider(const StrictProvider&) = delete;
  StrictProvider& operator=(const StrictProvider&) = delete;
  ~StrictProvider() { EXPECT_EQ(regions_, 0); }

  fabric::Port open_port() {
    return {library_, fabric::Info(&info_, [](fi_info*) {}), 1};
  }

  /// From now on every send completes with this error.
  void fail_sends(int error) { send_error_ = error; }
  /// While this is set, sends complete but never arrive.
  void lose_sends(bool loses) { loses_sends_ = loses; }
  /// While this is set, nothing is sent, and so nothing completes.
  void stall_sends(bool stalls) { stalls_sends_ = stalls; }
  /// From now on no region can be registered that starts in `memory`.
  void refuse_memory(std::span<const std::byte> memory) { refused_memory_.push_back(memory); }
  int frames_sent() const { return frames_sent_; }
  /// Has bytes arrive at the port that was opened as number `to`.
  void intrude(fi_addr_t to, std::vector<std::byte> bytes) {
    Post post{.to = to, .copy = std::move(bytes)};
    post.data = post.copy;
    on_the_way_.push_back(std::move(post));
  }

 private:
  struct Region : fid_mr {
    std::span<const std::byte> memory;
    std::uint64_t access = 0;
    const ::fid* endpoint = nullptr;
    bool enabled = false;
  };
  struct Station;
  struct Post {
    Station* from = nullptr;
    fi_addr_t to = 0;
    std::optional<std::uint64_t> tag;
    std::span<std::byte> data;
    std::vector<std::byte> copy;
    void* context = nullptr;
    /// For a one-sided operation: gets the target's memory.
    std::function<void(std::byte*)> apply;
    fi_rma_iov target{};
  };
  struct Queue : fid_cq {
    std::deque<fi_cq_err_entry> entries;
  };
  struct Station : fid_ep {
    fi_addr_t number = 0;
    Queue* queue = nullptr;
    std::size_t sends = 0;
    std::list<Post> receives;
  };

  bool refuses() { return random_() % 4 == 0; }

  static void take_over(void* context, void* descriptor, std::span<std::byte> data,
                        std::uint64_t access) {
    const auto* region = static_cast<Region*>(descriptor);
    ASSERT_TRUE(region != nullptr && region->enabled && (region->access & access) != 0);
    EXPECT_TRUE(data.data() >= region->memory.data() &&
                data.data() + data.size() <= region->memory.data() + region->memory.size());
    EXPECT_LE(data.size(), largest_message);
    std::memset(context, 0xa5, sizeof(fi_context2));
  }

  ssize_t send(fid_ep* endpoint, Post post, void* descriptor, std::uint64_t access = FI_SEND) {
    auto& from = static_cast<Station&>(*endpoint);
    if (refuses() || from.sends == queue_size) return -FI_EAGAIN;
    take_over(post.context, descriptor, post.data, access);
    if (!post.tag && !post.apply) ++frames_sent_;
    ++from.sends;
    post.from = &from;
    on_the_way_.push_back(std::move(post));
    return 0;
  }

  ssize_t receive(fid_ep* endpoint, Post post, void* descriptor) {
    auto& station = static_cast<Station&>(*endpoint);
    if (refuses() || station.receives.size() == queue_size) return -FI_EAGAIN;
    take_over(post.context, descriptor, post.data, FI_RECV);
    station.receives.push_back(std::move(post));
    return 0;
  }

  /// Returns the error.
  int apply(const Post& post) {
    const auto found = exports_.find(post.target.key);
    if (found == exports_.end()) return FI_EACCES;
    const std::span memory = found->second->memory;
    if (post.target.addr + post.target.len > memory.size()) return FI_EACCES;
    post.apply(const_cast<std::byte*>(&memory[post.target.addr]));
    return 0;
  }

  ssize_t update(fid_ep* from, const fi_msg_atomic& message, const fi_ioc* expected, fi_ioc* result,
                 std::uint64_t flags) {
    EXPECT_NE(flags & FI_DELIVERY_COMPLETE, 0);
    const std::size_t count = message.msg_iov->count;
    const auto numbers = [](const fi_ioc* list) {
      return list != nullptr ? static_cast<std::int64_t*>(list->addr) : nullptr;
    };
    const auto change = [count, operands = numbers(message.msg_iov), wanted = numbers(expected),
                         old = numbers(result)](std::byte* memory) {
      auto* target = reinterpret_cast<std::int64_t*>(memory);
      for (std::size_t index = 0; index < count; ++index) {
        if (old != nullptr) old[index] = target[index];
        if (wanted == nullptr) target[index] += operands[index];
        if (wanted != nullptr && wanted[index] == target[index]) target[index] = operands[index];
      }
    };
    return send(from,
                {.to = message.addr,
                 .data = bytes_at(message.msg_iov->addr, 8 * count),
                 .context = message.context,
                 .apply = change,
                 .target = {message.rma_iov->addr, 8 * count, message.rma_iov->key}},
                *message.desc, FI_WRITE);
  }

  void move_one() {
    if (on_the_way_.empty() || stalls_sends_) return;
    const auto post =
        std::next(on_the_way_.begin(), std::ptrdiff_t(random_() % on_the_way_.size()));
    int error = send_error_;
    if (error == 0 && post->apply) {
      error = apply(*post);
    } else if (error == 0 && !loses_sends_) {
      Station& to = stations_.at(post->to);
      const auto receive = std::ranges::find(to.receives, post->tag, &Post::tag);
      if (receive == to.receives.end()) return;
      const std::size_t length = std::min(post->data.size(), receive->data.size());
      std::copy_n(post->data.data(), length, receive->data.data());
      to.queue->entries.push_back({.op_context = receive->context,
                                   .len = length,
                                   .err = length < post->data.size() ? FI_ETRUNC : 0});
      to.receives.erase(receive);
    }
    if (post->from != nullptr) {
      --post->from->sends;
      post->from->queue->entries.push_back({.op_context = post->context, .err = error});
    }
    on_the_way_.erase(post);
  }

  static std::span<std::byte> bytes_at(const void* start, std::size_t size) {
    return {static_cast<std::byte*>(const_cast<void*>(start)), size};
  }

  void fill_tables() {
    fill_objects();
    fill_regions();
    fill_queues();
    fill_transfers();
    fill_one_sided();
  }

  void fill_objects() {
    plain_.close = [](fid* object) {
      current->closed_.insert(object);
      return 0;
    };
    plain_.control = [](fid*, int, void*) { return 0; };
    plain_.bind = [](fid* endpoint, fid* other, std::uint64_t flags) {
      if (flags != 0) reinterpret_cast<Station*>(endpoint)->queue = reinterpret_cast<Queue*>(other);
      return 0;
    };
    library_.describe_error = [](int error) -> const char* { return std::strerror(error); };
    library_.open_fabric = [](fi_fabric_attr*, fid_fabric** made, void*) {
      *made = &current->fabric_;
      return 0;
    };
    fabric_calls_.domain = [](fid_fabric*, fi_info*, fid_domain** made, void*) {
      *made = &current->domain_;
      return 0;
    };
    domain_calls_.av_open = [](fid_domain*, fi_av_attr*, fid_av** made, void*) {
      *made = &current->addresses_;
      return 0;
    };
    domain_calls_.endpoint = [](fid_domain*, fi_info*, fid_ep** made, void*) {
      Station& station = current->stations_.emplace_back();
      station.number = current->stations_.size() - 1;
      station.fid.ops = &current->plain_;
      station.cm = &current->name_calls_;
      station.msg = &current->message_calls_;
      station.tagged = &current->tagged_calls_;
      station.ops = &current->endpoint_calls_;
      station.rma = &current->rma_calls_;
      station.atomic = &current->atomic_calls_;
      *made = &station;
      return 0;
    };
    name_calls_.getname = [](fid_t endpoint, void* address, std::size_t* size) {
      std::memcpy(address, &reinterpret_cast<Station*>(endpoint)->number,
                  *size = sizeof(fi_addr_t));
      return 0;
    };
    address_calls_.insert = [](fid_av*, const void* address, std::size_t, fi_addr_t* peer,
                               std::uint64_t, void*) {
      std::memcpy(peer, address, sizeof *peer);
      return 1;
    };
  }

  void fill_regions() {
    memory_calls_.reg = [](fid*, const void* start, std::size_t size, std::uint64_t access,
                           std::uint64_t, std::uint64_t key, std::uint64_t, fid_mr** made, void*) {
      for (const std::span refused : current->refused_memory_) {
        if (start >= refused.data() && start < refused.data() + refused.size()) return -EFAULT;
      }
      auto* region = new Region{{}, bytes_at(start, size), access};
      region->fid.ops = &current->region_calls_;
      region->mem_desc = *made = region;
      region->key = key;
      if ((access & FI_REMOTE_WRITE) != 0) current->exports_[key] = region;
      ++current->regions_;
      return 0;
    };
    region_calls_.bind = [](fid* region, fid* endpoint, std::uint64_t) {
      reinterpret_cast<Region*>(region)->endpoint = endpoint;
      return 0;
    };
    region_calls_.control = [](fid* region, int, void*) {
      reinterpret_cast<Region*>(region)->enabled =
          reinterpret_cast<Region*>(region)->endpoint != nullptr;
      return 0;
    };
    region_calls_.close = [](fid* region) {
      current->exports_.erase(reinterpret_cast<Region*>(region)->key);
      if (!current->closed_.contains(reinterpret_cast<Region*>(region)->endpoint)) return -FI_EBUSY;
      delete reinterpret_cast<Region*>(region);
      --current->regions_;
      return 0;
    };
  }

  void fill_queues() {
    domain_calls_.cq_open = [](fid_domain*, fi_cq_attr* wanted, fid_cq** made, void*) {
      if (wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
      Queue& queue = current->queues_.emplace_back();
      queue.fid.ops = &current->plain_;
      queue.ops = &current->queue_calls_;
      *made = &queue;
      return 0;
    };
    queue_calls_.read = [](fid_cq* queue, void* out, std::size_t room) -> ssize_t {
      current->move_one();
      auto& entries = static_cast<Queue*>(queue)->entries;
      if (entries.empty() || current->refuses()) return -FI_EAGAIN;
      std::size_t count = 0;
      for (; count < room && !entries.empty() && entries[0].err == 0; entries.pop_front()) {
        static_cast<fi_cq_msg_entry*>(out)[count++] = {entries[0].op_context, 0, entries[0].len};
      }
      return count > 0 ? ssize_t(count) : -FI_EAVAIL;
    };
    queue_calls_.readerr = [](fid_cq* queue, fi_cq_err_entry* out, std::uint64_t) -> ssize_t {
      *out = static_cast<Queue*>(queue)->entries.front();
      static_cast<Queue*>(queue)->entries.pop_front();
      return 1;
    };
  }

  void fill_transfers() {
    message_calls_.send = [](fid_ep* from, const void* data, std::size_t size, void* descriptor,
                             fi_addr_t to, void* context) {
      return current->send(from, {.to = to, .data = bytes_at(data, size), .context = context},
                           descriptor);
    };
    message_calls_.recv = [](fid_ep* at, void* buffer, std::size_t size, void* descriptor,
                             fi_addr_t, void* context) {
      return current->receive(at, {.data = bytes_at(buffer, size), .context = context}, descriptor);
    };
    tagged_calls_.send = [](fid_ep* from, const void* data, std::size_t size, void* descriptor,
                            fi_addr_t to, std::uint64_t tag, void* context) {
      EXPECT_EQ(tag & ~tag_bits, 0);
      return current->send(from,
                           {.to = to, .tag = tag, .data = bytes_at(data, size), .context = context},
                           descriptor);
    };
    tagged_calls_.recv = [](fid_ep* at, void* buffer, std::size_t size, void* descriptor, fi_addr_t,
                            std::uint64_t tag, std::uint64_t, void* context) {
      return current->receive(at, {.tag = tag, .data = bytes_at(buffer, size), .context = context},
                              descriptor);
    };
    endpoint_calls_.cancel = [](fid_t endpoint, void* context) -> ssize_t {
      auto& station = *reinterpret_cast<Station*>(endpoint);
      if (std::erase_if(station.receives,
                        [&](const Post& post) { return post.context == context; })) {
        station.queue->entries.push_back({.op_context = context, .err = FI_ECANCELED});
      }
      return 0;
    };
  }

  void fill_one_sided() {
    rma_calls_.writemsg = [](fid_ep* from, const fi_msg_rma* message, std::uint64_t flags) {
      EXPECT_NE(flags & FI_DELIVERY_COMPLETE, 0);
      const std::span data = bytes_at(message->msg_iov->iov_base, message->msg_iov->iov_len);
      return current->send(from,
                           {.to = message->addr,
                            .data = data,
                            .context = message->context,
                            .apply = [data](std::byte* memory) { std::ranges::copy(data, memory); },
                            .target = *message->rma_iov},
                           *message->desc, FI_WRITE);
    };
    rma_calls_.read = [](fid_ep* at, void* buffer, std::size_t size, void* descriptor, fi_addr_t to,
                         std::uint64_t address, std::uint64_t key, void* context) {
      return current->send(at,
                           {.to = to,
                            .data = bytes_at(buffer, size),
                            .context = context,
                            .apply = [=](std::byte* memory) { std::memcpy(buffer, memory, size); },
                            .target = {address, size, key}},
                           descriptor, FI_READ);
    };
    atomic_calls_.writevalid = atomic_calls_.readwritevalid = atomic_calls_.compwritevalid =
        [](fid_ep*, fi_datatype type, fi_op operation, std::size_t* count) {
          *count = 4;
          return type == FI_INT64 && (operation == FI_SUM || operation == FI_CSWAP)
                     ? 0
                     : -FI_EOPNOTSUPP;
        };
    atomic_calls_.writemsg = [](fid_ep* from, const fi_msg_atomic* message, std::uint64_t flags) {
      return current->update(from, *message, nullptr, nullptr, flags);
    };
    atomic_calls_.readwritemsg = [](fid_ep* from, const fi_msg_atomic* message, fi_ioc* result,
                                    void**, std::size_t, std::uint64_t flags) {
      return current->update(from, *message, nullptr, result, flags);
    };
    atomic_calls_.compwritemsg = [](fid_ep* from, const fi_msg_atomic* message,
                                    const fi_ioc* expected, void**, std::size_t, fi_ioc* result,
                                    void**, std::size_t, std::uint64_t flags) {
      return current->update(from, *message, expected, result, flags);
    };
  }

  static inline StrictProvider* current = nullptr;

  std::mt19937 random_;
  int send_error_ = 0;
  bool loses_sends_ = false;
  bool stalls_sends_ = false;
  int frames_sent_ = 0;
  int regions_ = 0;
  std::vector<std::span<const std::byte>> refused_memory_;
  std::map<std::uint64_t, Region*> exports_;
  std::set<const fid*> closed_;
  std::deque<Station> stations_;
  std::deque<Queue> queues_;
  std::list<Post> on_the_way_;

  fabric::Library library_{};
  fi_ops plain_{};
  fi_ops region_calls_{};
  fi_ops_fabric fabric_calls_{};
  fi_ops_domain domain_calls_{};
  fi_ops_mr memory_calls_{};
  fi_ops_av address_calls_{};
  fi_ops_cq queue_calls_{};
  fi_ops_cm name_calls_{};
  fi_ops_msg message_calls_{};
  fi_ops_tagged tagged_calls_{};
  fi_ops_ep endpoint_calls_{};
  fi_ops_rma rma_calls_{};
  fi_ops_atomic atomic_calls_{};
  fid_fabric fabric_{.fid = {.ops = &plain_}, .ops = &fabric_calls_};
  fid_domain domain_{.fid = {.ops = &plain_}, .ops = &domain_calls_, .mr = &memory_calls_};
  fid_av addresses_{.fid = {.ops = &plain_}, .ops = &address_calls_};

  std::string name_ = "strict";
  fi_tx_attr sending_{.size = queue_size};
  fi_rx_attr receiving_{.size = queue_size};
  fi_ep_attr limits_{.max_msg_size = largest_message, .mem_tag_format = tag_bits};
  fi_domain_attr demands_{
      .name = name_.data(), .mr_mode = FI_MR_LOCAL | FI_MR_ENDPOINT, .mr_key_size = 8};
  fi_fabric_attr maker_{.prov_name = name_.data()};
  fi_info info_{.caps = fabric::one_sided_caps,
                .mode = FI_CONTEXT2,
                .tx_attr = &sending_,
                .rx_attr = &receiving_,
                .ep_attr = &limits_,
                .domain_attr = &demands_,
                .fabric_attr = &maker_};
};

}  // namespace tutti::test

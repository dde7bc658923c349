#pragma once

#include <cstddef>

#include "base/assertion.hpp"

namespace tutti {

/// Makes an object a member of one IntrusiveList at a time. `Tag` tells several hooks apart.
template <class Tag = void>
struct ListHook {
  ListHook* next = nullptr;
  ListHook* previous = nullptr;

  bool linked() const { return next != nullptr; }

  void link_before(ListHook& successor) {
    TUTTI_ASSERT(!linked());
    next = &successor;
    previous = successor.previous;
    previous->next = this;
    successor.previous = this;
  }

  void unlink() {
    TUTTI_ASSERT(linked());
    previous->next = next;
    next->previous = previous;
    next = nullptr;
  }
};

/// A queue of objects that derive from ListHook<Tag>. It owns none of them and never allocates.
template <class T, class Tag = void>
class IntrusiveList {
  using Hook = ListHook<Tag>;

 public:
  /// Stays valid if the current element is removed.
  class Iterator {
   public:
    explicit Iterator(Hook* at) : at_(at), following_(at->next) {}
    T& operator*() const { return static_cast<T&>(*at_); }
    Iterator& operator++() { return *this = Iterator(following_); }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    Hook* at_;
    Hook* following_;
  };

  IntrusiveList() { end_.next = end_.previous = &end_; }
  IntrusiveList(const IntrusiveList&) = delete;
  IntrusiveList& operator=(const IntrusiveList&) = delete;
  ~IntrusiveList() = default;

  bool empty() const { return end_.next == &end_; }
  bool has_several() const { return end_.next != end_.previous; }
  /// Takes linear time.
  std::size_t count() const {
    std::size_t elements = 0;
    for (const Hook* at = end_.next; at != &end_; at = at->next) ++elements;
    return elements;
  }
  T& front() { return static_cast<T&>(*end_.next); }
  T& back() { return static_cast<T&>(*end_.previous); }
  void push_back(T& element) { static_cast<Hook&>(element).link_before(end_); }
  static void remove(T& element) { static_cast<Hook&>(element).unlink(); }
  T& pop_front() {
    T& first = front();
    remove(first);
    return first;
  }

  Iterator begin() { return Iterator(end_.next); }
  Iterator end() { return Iterator(&end_); }

 private:
  Hook end_;
};

}  // namespace tutti

/// Writes plain data as bytes for another server, and reads it back. Numbers are as in memory. A
/// struct is its `fields`; a text or a list has its length first, a variant its index, and what may
/// be absent a flag. The sender may be damaged, so the reader checks everything.
#pragma once

#include "actors/core/clock.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace troupe::shared {
class entry;
}

namespace troupe::renewal {

struct bad_message : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Each type that crosses has a specialization in `protocol.hpp`: a struct's with `fields`, and
/// perhaps `is_valid`; an enum's with its `last` value.
template <class T>
struct form;

template <class T>
concept has_fields = requires(T& content) {
  form<T>::fields(content);
};

template <class T>
concept is_list = requires(T& content) {
  content.emplace_back();
};

class writer;
class reader;

/// What a handle becomes depends on what the other side knows already.
class handle_codec {
public:
  virtual void write(writer& out, const std::shared_ptr<shared::entry>& subject) = 0;
  virtual std::shared_ptr<shared::entry> read(reader& in) = 0;

protected:
  ~handle_codec() = default;
};

class writer {
public:
  explicit writer(handle_codec& handles) noexcept : handles_{handles} {}

  writer& operator()(const auto&... contents) {
    (put(contents), ...);
    return *this;
  }

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

private:
  template <class T>
  void put(const T& content) {
    if constexpr (has_fields<T>) {
      std::apply(*this, form<T>::fields(content));
    } else if constexpr (is_list<T>) {
      put(std::uint64_t{content.size()});
      for (const auto& each : content)
        put(each);
    } else {
      static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>);
      bytes_.append(reinterpret_cast<const char*>(&content), sizeof content);
    }
  }

  void put(const std::string& text) { (*this)(std::uint64_t{text.size()}).bytes_.append(text); }

  /// Both servers read one monotonic clock.
  void put(instant when) { put(when.time_since_epoch().count()); }

  template <class First, class Second>
  void put(const std::pair<First, Second>& both) {
    (*this)(both.first, both.second);
  }

  template <class... Each>
  void put(const std::variant<Each...>& one) {
    put(static_cast<std::uint8_t>(one.index()));
    std::visit([this](const auto& chosen) { this->put(chosen); }, one);
  }

  template <class T>
  void put(const std::optional<T>& content) {
    put(content.has_value());
    if (content)
      put(*content);
  }

  template <class T>
  void put(const std::shared_ptr<T>& content) {
    put(content != nullptr);
    if (!content)
      return;
    if constexpr (std::is_same_v<T, shared::entry>)
      handles_.write(*this, content);
    else
      put(*content);
  }

  handle_codec& handles_;
  std::string bytes_;
};

/// Calls `action` with a new object of the alternative that has this index.
template <class Variant, std::size_t Next = 0>
void with_alternative(std::size_t index, const auto& action) {
  if constexpr (Next == std::variant_size_v<Variant>)
    throw bad_message{"an unknown kind"};
  else if (index == Next)
    action(std::variant_alternative_t<Next, Variant>{});
  else
    with_alternative<Variant, Next + 1>(index, action);
}

/// Throws `bad_message`.
class reader {
public:
  reader(std::string_view bytes, handle_codec& handles) noexcept
      : rest_{bytes}, handles_{handles} {}

  void operator()(auto&... contents) { (get(contents), ...); }

  template <class T>
  [[nodiscard]] T take() {
    T content{};
    get(content);
    return content;
  }

  static void require(bool holds, const char* otherwise) {
    if (!holds)
      throw bad_message{otherwise};
  }

  [[nodiscard]] bool is_spent() const noexcept { return rest_.empty(); }

private:
  /// Only a pool's callbacks nest handles, one pool inside another.
  static constexpr unsigned deepest = 64;

  std::string_view next(std::uint64_t size) {
    require(size <= rest_.size(), "it ends early");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <class T>
  void get(T& content) {
    if constexpr (has_fields<T>) {
      std::apply(*this, form<T>::fields(content));
      if constexpr (requires { form<T>::is_valid(content); })
        require(form<T>::is_valid(content), "its fields disagree");
    } else if constexpr (is_list<T>) {
      for (auto left = take<std::uint64_t>(); left > 0; --left)
        get(content.emplace_back());
    } else if constexpr (std::is_enum_v<T>) {
      const auto number = take<std::underlying_type_t<T>>();
      require(number <= static_cast<decltype(number)>(form<T>::last), "an unknown choice");
      content = static_cast<T>(number);
    } else {
      static_assert(std::is_arithmetic_v<T>);
      next(sizeof content).copy(reinterpret_cast<char*>(&content), sizeof content);
    }
  }

  void get(bool& truth) { truth = take<std::uint8_t>() != 0; }
  void get(std::string& text) { text = next(take<std::uint64_t>()); }
  void get(instant& when) { when = instant{instant::duration{take<instant::rep>()}}; }

  template <class First, class Second>
  void get(std::pair<First, Second>& both) {
    (*this)(both.first, both.second);
  }

  template <class... Each>
  void get(std::variant<Each...>& one) {
    with_alternative<std::variant<Each...>>(take<std::uint8_t>(), [&](auto chosen) {
      this->get(chosen);
      one = std::move(chosen);
    });
  }

  template <class T>
  void get(std::optional<T>& content) {
    if (take<bool>())
      content = take<T>();
  }

  template <class T>
  void get(std::shared_ptr<T>& content) {
    if (!take<bool>())
      return;
    require(++depth_ <= deepest, "it nests too deeply");
    if constexpr (std::is_same_v<T, shared::entry>)
      content = handles_.read(*this);
    else
      content = std::make_shared<T>(take<std::remove_const_t<T>>());
    --depth_;
  }

  std::string_view rest_;
  handle_codec& handles_;
  unsigned depth_ = 0;
};

} // namespace troupe::renewal

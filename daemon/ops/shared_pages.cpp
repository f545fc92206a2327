#include "daemon/ops/shared_pages.hpp"

#include "actors/shared/preview.hpp"
#include "config/quantity.hpp"

#include <boost/url/parse_query.hpp>
#include <nlohmann/json.hpp>

#include <deque>
#include <set>

namespace troupe {
namespace {

using nlohmann::json;
using handle = std::shared_ptr<shared::entry>;

struct refused_page {
  int status;
  std::string error;
};

json facts_of(const shared::entry& subject, const shared_settings& config) {
  auto facts = json::object();
  for (const auto& [name, content, is_stored] : subject.describe().facts)
    if (config.previews || !is_stored)
      facts[std::string{name}] = std::visit(
          []<class T>(const T& given) -> json {
            if constexpr (std::is_same_v<T, std::monostate>)
              return nullptr;
            else
              return given;
          },
          content);
  return facts;
}

json outline(const handle& subject) {
  const auto name = subject->name();
  const auto age =
      std::chrono::floor<std::chrono::seconds>(deadline_clock::now() - subject->born());
  return {{"id", subject->id()},
          {"type", name_of(subject->type())},
          {"name", name.empty() ? json{} : json(name)},
          // Less the one that this page holds.
          {"refcount", subject.use_count() - 1},
          {"ops", subject->ops()},
          {"mem_bytes", subject->bytes()},
          {"age_sec", age.count()}};
}

class pages {
public:
  pages(std::string_view query, const shared_settings& config, const shared::registry& entries)
      : query_{query}, config_{config}, entries_{entries} {}

  [[nodiscard]] json summary() const {
    auto by_type = json::object();
    for (const auto& [type, total] : entries_.totals_by_type())
      by_type[std::string{name_of(type)}] = {
          {"count", total.count}, {"bytes", total.bytes}, {"ops", total.ops}};
    return {{"total_entries", entries_.count()},
            {"total_bytes", entries_.bytes()},
            {"by_type", by_type},
            {"limits", {{"max_entries", config_.max_entries}, {"max_bytes", config_.max_bytes}}},
            {"saturation",
             {{"entries", 1.0 * entries_.count() / config_.max_entries},
              {"bytes", 1.0 * entries_.bytes() / config_.max_bytes}}},
            {"diagnostics",
             {{"lock_diagnostics_level", config_.lock_diagnostics},
              {"cycle_detect_depth", config_.cycle_search_depth}}}};
  }

  [[nodiscard]] json list() const {
    const auto limit = std::min<std::uint64_t>(number("limit").value_or(100), 500);
    const auto after = number("cursor").value_or(0);
    const auto all = entries_.entries();
    auto items = json::array();
    json next_cursor;
    for (const auto& each : all) {
      if (std::cmp_less_equal(each->id(), after))
        continue;
      if (items.size() == limit) {
        next_cursor = items.empty() ? json(after) : items.back()["id"];
        break;
      }
      items.push_back(outline(each));
    }
    return {{"items", items}, {"next_cursor", next_cursor}, {"total_matching", all.size()}};
  }

  [[nodiscard]] json entry() const {
    const auto found = subject();
    auto body = outline(found);
    body["type_specific"] = facts_of(*found, config_);
    return body;
  }

  [[nodiscard]] json preview() const {
    if (!config_.previews)
      throw refused_page{403, "preview disabled"};
    const auto found = subject();
    auto text = shared::preview(*found, {config_.preview_string_bytes, config_.preview_items});
    return {{"id", found->id()},
            {"type", name_of(found->type())},
            {"preview", text.empty() ? facts_of(*found, config_).dump() : text}};
  }

  [[nodiscard]] static json types() {
    auto list = json::array();
    for (const auto& [type, name] : shared::entry_types)
      list.push_back({{"tag", static_cast<int>(type)},
                      {"name", name},
                      {"php_class", "OxPHP\\Shared\\" + std::string{name}}});
    return {{"types", list}};
  }

  [[nodiscard]] json graph() const {
    const auto most_depth = number("depth").value_or(16);
    const auto most_edges = number("edges").value_or(500);
    const auto root = subject()->id();
    auto nodes = json::array();
    auto edges = json::array();
    bool truncated = false;

    std::set seen{root};
    for (std::deque<std::pair<shared::entry_id, std::size_t>> open{{root, 0}}; !open.empty();
         open.pop_front()) {
      const auto [id, depth] = open.front();
      if (const auto node = entries_.find(id))
        nodes.push_back(outline(node));
      for (const auto held : entries_.held_by(id)) {
        if (depth >= most_depth || edges.size() >= most_edges) {
          truncated = true;
          break;
        }
        edges.push_back({{"from", id}, {"to", held}});
        if (seen.insert(held).second)
          open.emplace_back(held, depth + 1);
      }
    }
    return {{"root", root},
            {"nodes", nodes},
            {"edges", edges},
            {"truncated", truncated},
            {"limits", {{"depth", most_depth}, {"edges", most_edges}}}};
  }

private:
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name) const {
    const auto parameters = boost::urls::parse_query(query_);
    if (!parameters)
      throw refused_page{400, "the query is malformed"};
    const auto found = parameters->find(name);
    if (found == parameters->end())
      return std::nullopt;
    if (const auto given = parse_count((*found).value.decode()))
      return given;
    throw refused_page{400, "?" + name + "= must be a whole number"};
  }

  [[nodiscard]] handle subject() const {
    const auto id = number("id");
    if (!id)
      throw refused_page{400, "missing ?id="};
    if (auto found = entries_.find(static_cast<shared::entry_id>(*id)))
      return found;
    throw refused_page{404, "not found"};
  }

  std::string_view query_;
  const shared_settings& config_;
  const shared::registry& entries_;
};

} // namespace

int find_shared_page(std::string_view page, std::string_view query, const shared_settings& config,
                     const shared::registry& entries, json& body) {
  const pages show{query, config, entries};
  try {
    body = page == "summary"   ? show.summary()
           : page == "entries" ? show.list()
           : page == "entry"   ? show.entry()
           : page == "preview" ? show.preview()
           : page == "types"   ? pages::types()
           : page == "graph"   ? show.graph()
                               : throw refused_page{404, "not found"};
    return 200;
  } catch (const refused_page& refused) {
    body = {{"error", refused.error}};
    return refused.status;
  }
}

} // namespace troupe

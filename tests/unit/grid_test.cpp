#include <gtest/gtest.h>

#include <set>

#include "core/errors.h"
#include "grid/directory.h"
#include "grid/load.h"
#include "grid/ranges.h"
#include "grid/resolved.h"
#include "grid/routes.h"

namespace vgrid {
namespace {

using Names = std::vector<std::string>;

Experiment load(const std::string& body, const Names& assignments = {}) {
  return parse_experiment("vgrid: 1\n" + body, "/usr/test.yaml", assignments);
}

testing::AssertionResult is_refused(const std::string& body, const std::string& words) {
  try {
    load(body);
  } catch (const InputError& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionFailure() << "it was accepted";
}

Names names_of(const Grid& grid, const std::vector<HostId>& hosts) {
  Names names;
  for (const HostId host : hosts) names.push_back(grid.name_of(host));
  return names;
}

TEST(Ranges, KeepTheirPaddingAndOrder) {
  EXPECT_EQ(expand_range("n[08-10,3]"), (Names{"n08", "n09", "n10", "n3"}));
  EXPECT_EQ(expand_range("r[1-2]n[1-2]x"), (Names{"r1n1x", "r1n2x", "r2n1x", "r2n2x"}));
  for (const char* bad : {"n[2-1]", "n[1-", "n]1[", "n[a]", "n[]", "n[1-999999999]"}) {
    EXPECT_THROW(expand_range(bad), InputError) << bad;
  }
}

TEST(Variables, AreFilledInKeysAndValuesAfterParsing) {
  const Experiment experiment = load(
      "vars: {n: 2, twice: $<n * 2>, delay: 10 ms, word: x}\n"
      "sites: {s: {lan: {latency: $<delay / 4>}, hosts: {'h[1-$<twice - 1>]': {}}}}\n"
      "jobs: {j: {hosts: all, run: [$<word>, '$$<n> $< -o']}}",
      {"n=3", "word=a: [b"});
  EXPECT_EQ(experiment.grid.hosts.size(), 5);
  EXPECT_EQ(experiment.grid.links[0].spec.latency, 2500us);
  EXPECT_EQ(experiment.tasks[0].arguments, (Names{"a: [b", "$<n> $< -o"}));
}

TEST(Variables, FaultsAreNamed) {
  EXPECT_TRUE(is_refused("vars: {streams: 1}\nname: $<stream>",
                         "test.yaml:3: name: unknown variable \"stream\"; did you mean"));
  EXPECT_TRUE(is_refused("vars: {a: $<b>, b: $<a>}\nname: $<a>", "defined by itself"));
  EXPECT_TRUE(is_refused("name: $<1 / 0>", "divides by zero"));
  EXPECT_TRUE(is_refused("vars: {a: 1 s}\nname: $<a + 1>", "units do not fit"));
}

TEST(Faults, NameTheirLineAndKey) {
  const std::string good = R"(time: {limit: 1 h}
sites:
  west:
    hosts:
      store: {cores: 2}
  east:
    hosts:
      node[1-4]: {}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: 25 ms}
jobs:
  first: {hosts: store, run: x}
  second: {hosts: east, run: x, after: first}
)";
  struct Fault {
    std::string right;
    std::string wrong;
    std::string place;
    std::string cause;
  };
  for (const Fault& fault : std::vector<Fault>{
           {"cores", "coers", ":6: sites.west.hosts.store.coers", "did you mean \"cores\""},
           {"  second:", "  first:", ":14: jobs.first", "repeated key"},
           {"  second:", "  first:", ":14: jobs.first", "line 13"},
           {"25 ms", "25", ":11: links.wan.latency", "needs a unit"},
           {"hosts: store", "hosts: stoer", ":13: jobs.first.hosts", "did you mean \"store\""},
           {"store,", "store, after: second,", ":13: jobs.first.after", "first -> second -> first"},
           {"after: first", "at: 2 h", ":14: jobs.second.at", "past the time limit of 1 h"},
           {"[west, east]", "[node1, node2]", ":7: sites.east",
            "no path between the hosts node1.east and store.west"},
           {"hosts: east", "hosts: node[1-2]", ":14: ", "must be quoted"},
           {"jobs:", "metrics: {t: {job: frist}}\njobs:", ":12: metrics.t.job", "did you mean \"first\""}}) {
    const std::string bad =
        std::string(good).replace(good.find(fault.right), fault.right.size(), fault.wrong);
    EXPECT_TRUE(is_refused(bad, fault.place));
    EXPECT_TRUE(is_refused(bad, fault.cause));
  }
}

TEST(Yaml, OwnKeysWinOverMergesAndDefaults) {
  const Grid grid =
      load(
          "x-big: &big {cores: 8, speed: 2x}\ndefaults: {load: 10%}\n"
          "sites: {s: {defaults: {cores: 3}, hosts: {a: {cores: 4, <<: *big}}, sites: {t: {hosts: b}}}}")
          .grid;
  EXPECT_EQ(grid.spec_of(HostId{0}).cores, 4);
  EXPECT_EQ(grid.spec_of(HostId{0}).speed.factor, 2);
  EXPECT_EQ(grid.spec_of(HostId{1}).cores, 3);
  EXPECT_DOUBLE_EQ(grid.spec_of(HostId{1}).load, 0.1);
}

TEST(Yaml, AFileAsWindowsSavesItReadsTheSame) {
  const std::string clean =
      "vgrid: 1\nsites: {s: {hosts: h}}\njobs:\n  j:\n    hosts: h\n    run: |\n      a\n      b\n";
  const std::string saved =
      "\xef\xbb\xbfVgrid: 1\r\n\r\nSites: {s: {HOSTS: h}}\r\njobs:\r\n  j:\r\n    hosts: H\r\n    run: |\r\n "
      "     a\r\n      b\r\n";
  EXPECT_EQ(resolved_yaml(parse_experiment(saved, "/usr/a.yaml")),
            resolved_yaml(parse_experiment(clean, "/usr/a.yaml")));
}

TEST(Yaml, WhatComesWithPastingIsReadOrNamed) {
  EXPECT_EQ(parse_experiment("vgrid: 1\rsites: {s: {hosts: h}}\r", "/usr/a.yaml").grid.hosts.size(), 1);
  EXPECT_TRUE(is_refused("```", "Markdown"));
  EXPECT_TRUE(is_refused("vars:\u00a0{a: 1}\nname: x", "no-break space"));
}

TEST(Yaml, WhatExpandsWithoutBoundIsRefused) {
  std::string aliases = "x-0: &a0 [x, x, x, x, x, x, x, x]\n";
  std::string variables = "name: $<v11>\nvars:\n  v0: xxxxxxxxxxxxxxxx\n";
  for (int level = 1; level < 12; ++level) {
    const std::string own = std::to_string(level);
    const std::string lower = std::to_string(level - 1);
    aliases.append("x-").append(own).append(": &a").append(own).append(" [");
    variables.append("  v").append(own).append(": ");
    for (int copy = 0; copy < 8; ++copy) {
      aliases.append("*a").append(lower).append(", ");
      variables.append("$<v").append(lower).append(">");
    }
    aliases += "x]\n";
    variables += "\n";
  }
  EXPECT_TRUE(is_refused(aliases, "past the limit"));
  EXPECT_TRUE(is_refused(variables, "past the limit"));
  EXPECT_TRUE(is_refused(std::string("x-a: ").append(5000, '['), "deeper than the limit"));
  EXPECT_TRUE(is_refused("x-a: &a [*a]", "inside its own anchor"));
}

TEST(Directory, SelectsByNameRangeAndSite) {
  const Grid grid = load("sites: {u: {hosts: ['n[1-2]', head], sites: {x: {hosts: [head, old]}}}}").grid;
  const Directory directory(grid);
  EXPECT_EQ(names_of(grid, directory.select("n[2,1]")), (Names{"n2.u", "n1.u"}));
  EXPECT_EQ(names_of(grid, directory.select("x")), (Names{"head.x.u", "old.x.u"}));
  EXPECT_EQ(names_of(grid, directory.select("head.u")), Names{"head.u"});
  EXPECT_EQ(directory.select("u").size(), 5);
  EXPECT_TRUE(is_refused("sites: {u: {hosts: h, sites: {x: {hosts: h}}}}\njobs: {j: {hosts: h, run: a}}",
                         "\"h\" could mean host h.u or host h.x.u"));
}

TEST(Routes, TakeTheLeastLatencyAndNotTheFewestHops) {
  const Grid grid =
      load(
          "x-l: &l {bandwidth: 1 Gbit/s, latency: 1 ms}\nsites: {a: {hosts: p}, b: {hosts: q}}\nrouters: r\n"
          "links: {direct: {<<: *l, between: [a, b], latency: 3 ms}, in: {<<: *l, between: [a, r]},\n"
          "        out: {<<: *l, between: [b, r]}}")
          .grid;
  Names links;
  for (const LinkId id : Routes(grid).path(grid.hosts[0].node, grid.hosts[1].node))
    links.push_back(grid[id].name);
  EXPECT_EQ(links, (Names{"p.a:lan", "in", "out", "q.b:lan"}));
}

TEST(Addresses, AreDistinctAndStayWhenASiteIsAdded) {
  const Grid alone = load("sites: {s: {hosts: 'n[1-600]'}}").grid;
  const Grid among = load(
                         "sites: {first: {hosts: x}, s: {hosts: 'n[1-600]'}}\n"
                         "links: {l: {between: [first, s], bandwidth: 1 Gbit/s, latency: 1 ms}}")
                         .grid;
  std::set<Ipv4> addresses;
  for (std::uint32_t i = 0; i < 600; ++i) {
    EXPECT_EQ(alone.node_of(HostId{i}).address, among.node_of(HostId{i + 1}).address);
    EXPECT_TRUE(alone.node_of(HostId{i}).address.is_on_grid());
    addresses.insert(alone.node_of(HostId{i}).address);
  }
  EXPECT_EQ(addresses.size(), 600);
}

TEST(Resolved, KeepsAnyTextAsText) {
  Experiment experiment = load("sites: {s: {hosts: h}}\njobs: {j: {hosts: h, run: a}}");
  const Names odd{"$<x>", "$$<x>",          "null", "~",   "",       " a: b # c ",
                  "<<",   "two\nlines\r\n", "*x",   "\"'", "é\t\x01"};
  experiment.tasks[0].arguments = odd;
  experiment.tasks[0].environment = {{"<<", "null"}};
  const Task again = parse_experiment(resolved_yaml(experiment), "/usr/a.yaml").tasks[0];
  EXPECT_EQ(again.arguments, odd);
  EXPECT_EQ(again.environment, experiment.tasks[0].environment);
}

}  // namespace
}  // namespace vgrid

#include <nlohmann/json.hpp>

#include <hindsight/report/report.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// A trial for each pair of validation and test scores, or a failed one where they are negative.
SettingResult scored(const std::string& lr, const std::vector<std::pair<double, double>>& scores) {
  SettingResult setting{.varied = {{"lr", lr}}, .published = {81.5, 0.5, "someone"}};
  for (const auto& [val, test] : scores) {
    TrialResult trial{"name", std::ssize(setting.trials), TrialResult::State::kFailed, "diverged"};
    if (val >= 0) {
      trial.state = TrialResult::State::kDone;
      trial.error = "";
      trial.run = {
          .epochs =
              {{.epoch = 1, .loss = 2, .seconds = 1},
               {.epoch = 2, .loss = val, .seconds = 3, .val = val, .history_error = {0.5, test}}},
          .val = val,
          .test = test};
    }
    setting.trials.push_back(trial);
  }
  return setting;
}

SweepResults made_up_results(const std::string& name = "study") {
  return {name,
          {{name,
            name,
            {scored("-1", {{0.70, 0.99}, {0.72, 0.99}}), scored("2", {{0.80, 0.50}, {0.84, 0.56}}),
             scored("3", {{0.95, 0.95}, {-1, -1}})}}}};
}

TEST(SweepResults, TheChoiceGoesByValidationOverAllSeeds) {
  const SweepResults results = made_up_results();
  EXPECT_EQ(results.studies[0].chosen(), &results.studies[0].settings[1]);
  EXPECT_THAT(studies_table(results).text(),
              AllOf(HasSubstr("lr=2"), HasSubstr("82.00 ± 2.83  53.00 ± 4.24  81.50 ± 0.50")));
  const ResultTable all = settings_table(results.studies[0]);
  EXPECT_EQ(all.rows[0][0], "lr=2");
  EXPECT_EQ(all.rows[2][1], "1 of 2");
  EXPECT_THAT(all.text(), Not(HasSubstr("99.00")));
  const StudyResult unscored{.settings = {scored("1", {{-1, -1}}), scored("2", {{-1, -1}})}};
  EXPECT_EQ(unscored.chosen(), nullptr);
  EXPECT_THAT(html_report({"", {unscored}}),
              AllOf(HasSubstr("No finished run"), HasSubstr("diverged")));
}

TEST(SweepResults, CurvesAreMeansOverSeeds) {
  const std::vector<Chart> charts = learning_charts(made_up_results().studies[0].settings[1]);
  const ChartPoint in_time = charts.at(2).series.back().points.at(0);
  EXPECT_DOUBLE_EQ(in_time.x, 3);
  EXPECT_DOUBLE_EQ(in_time.y, 82);
  EXPECT_EQ(charts[0].series.back().points.at(0).y, 81.5);
  EXPECT_DOUBLE_EQ(charts.at(3).series.at(0).points.at(1).y, 0.53);
}

TEST(SweepResults, FilesHaveEveryTrial) {
  EXPECT_THAT(results_csv(made_up_results()),
              AllOf(HasSubstr("study,data,varied.lr,chosen,seed,state,val,test,"),
                    HasSubstr("\nstudy,study,-1,false,0,done,0.7,0.99,"),
                    HasSubstr("\nstudy,study,2,true,1,done,0.84,0.56,"),
                    HasSubstr("\nstudy,study,3,false,1,failed,,,,,,,,,,,runs/name,diverged\n")));
  const auto study = nlohmann::json::parse(results_json(made_up_results()))["studies"][0];
  EXPECT_DOUBLE_EQ(study["chosen"]["test"]["mean"], 0.53);
  EXPECT_EQ(study["settings"][2]["trials"][1]["error"], "diverged");
}

TEST(SweepResults, JsonKeepsTypesAndNamesTheBestRun) {
  SweepResults results = made_up_results();
  SettingResult& setting = results.studies[0].settings[1];
  setting.varied = {{"batch-norm", "true"}, {"fanout", "5,-1"}, {"labels", "7"}, {"lr", "1e-05"}};
  setting.varied_types = {{"batch-norm", KeyType::kSwitch},
                          {"fanout", KeyType::kNumbers},
                          {"labels", KeyType::kText},
                          {"lr", KeyType::kNumber}};
  setting.trials[1].name = "best";
  const auto study = nlohmann::json::parse(results_json(results))["studies"][0];
  EXPECT_EQ(study["chosen"]["varied"].dump(),
            R"({"batch_norm":true,"fanout":[5,-1],"labels":"7","lr":1e-05})");
  EXPECT_EQ(study["chosen"]["best_run"], "runs/best");
  EXPECT_TRUE(study["settings"][0]["trials"][0]["best_epoch"].is_number_integer());

  const StudyResult failed{.settings = {scored("1", {{-1, -1}})}};
  EXPECT_FALSE(nlohmann::json::parse(study_json(failed)).contains("chosen"));
}

TEST(SweepResults, NamesStayText) {
  const SweepResults results = made_up_results("=<script>\"a\", \x1b[2J");
  EXPECT_THAT(html_report(results), AllOf(Not(HasSubstr("<script")), HasSubstr("&#60;script")));
  EXPECT_THAT(results_csv(results), HasSubstr("\n\"'=<script>\"\"a\"\", "));
  EXPECT_THAT(studies_table(results).text(), Not(HasSubstr("\x1b")));
}

TEST(Charts, SpreadWideCostsOutAndNeverStackLabels) {
  ChartSeries dots{.points = {{1, 0, "first"}, {900, 1, "z"}}, .form = ChartSeries::Form::kDots};
  dots.points.insert(dots.points.end(), 9, {30, 0.5, "same"});
  const std::string svg = Html::page("", draw({.series = {dots}, .log_x = true}));
  EXPECT_THAT(svg, ::testing::ContainsRegex(">1<.*>10<.*>100<.*>1000<.*>first<"));
  int stacked = 0;
  for (size_t at = 0; (at = svg.find(">same<", at + 1)) != std::string::npos;) ++stacked;
  EXPECT_THAT(stacked, ::testing::AllOf(::testing::Ge(1), ::testing::Le(4)));
}

TEST(Charts, DrawAnyFiniteValues) {
  for (const double scale : {0.0, 1e-12, 1.0, -3.0, 1e30}) {
    for (const double other : {1.0, 1 + 1e-9, -1.0}) {
      const Html figure =
          draw({.series = {{"a", {{scale, scale}, {scale * other, scale * other}, {1, NAN}}}}});
      EXPECT_THAT(Html::page("", figure),
                  AllOf(HasSubstr("<polyline"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
    }
  }
  EXPECT_TRUE(draw({.series = {{"a", {{1, NAN}}}}}).empty());
}

}  // namespace
}  // namespace hindsight::test

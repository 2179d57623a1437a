"""What is assumed of an endpoint's noise, and how far a monitor's own history may correct that.

Shared shifts are in standard deviations of one answer.
"""

# Chosen: the variance of the difference in one answer's log-odds between two usual days, and with a bad one.
USUAL_WOBBLE, BAD_WOBBLE = 0.5, 1.7
# Fitted. That variance is multiplied by 1, and by so much more for each standard error by which the wording of a pass
# departed from the baseline in its first days; less so many standard errors of that mean.
WOBBLE_DAYS, WOBBLE_SLOPE, WOBBLE_DOUBT, MOST_WOBBLE = 10, 5.0, 1.5, 5.0
WOBBLE_IF_WAVERED = 2.5  # Fitted: the least multiple, once a small drift of the whole set has ended by itself
RESTLESS_FROM = 1.5  # Fitted: the multiple from which a single case drifts only if all its answers do

# Published. Chauvin et al. (B3IT) saw a daily shift of 0.75 in log-odds at a typical rate of 4%, which is 0.15 in these
# units, and a correlation of 0.4 between days. Tschisgale and Wulff saw cycles of 0.16 in mean scores.
PUBLISHED, DAY_TO_DAY = 0.15, 0.4
# Derived: by the variance of a share, that in which its shifts are measured. So the published shift is 0.75 in log-odds
# at all rates near those published, and 0.15 deviations at a half.
SHARE_UNITS = (0.08, 0.25), (0.04, 0.25)
# Chosen: the sizes of daily shift that can be learned, and their prior chances. Grades and steady cases start around
# the published size. Varied answers start near none, since only a varying mix of backends is known to move them.
SHIFTS = (0.04, 0.08, 0.15, 0.22, 0.33, 0.5)
CAUTIOUS_PRIOR = (0.12, 0.2, 0.5, 0.15, 0.025, 0.005)
TRUSTING_PRIOR = (0.8, 0.1, 0.04, 0.025, 0.02, 0.015)
MIXED_FROM, MIXED_CHANCE = 0.15, 0.4  # Fitted: a mix is assumed if varied answers shift so much, with this chance
STILL_MIXED_CHANCE = 0.1  # Fitted: or with this one, since a drift that suggested it. A mix can stand still for weeks
DAY_TO_DAY_IF_MIXED = 0.8  # Chosen: a provider leaves its routing alone for about five days at a time
# Derived: the least shifts then, so that a mix of 20% and one of 80% are a few shifts apart.
VARIED_IF_MIXED, UNUSUAL_IF_MIXED = 0.22, 0.33
FAR_IF_MIXED = 0.7  # Derived: more than those mixes differ
TAG_IF_MIXED = 0.45  # Derived: what they can differ in a tag that one backend mostly passes and the other mostly fails
FAMILIAR = 0.95  # Chosen: a mix explains any drift in which so many answers are ones that the baseline has
MOSTLY_FAMILIAR = 0.8  # Chosen: the share of such answers from which wobble may explain a change in one case
REAL_CHANGE = 0.02  # Chosen: the chance on any day that the level jumps, for that day or for good, which is no noise
MEMORY_FADE = 0.993  # Chosen: per day, so that half is forgotten in 100 days
MEMORY_FADE_OF_SHARES = 0.998  # Chosen: half in a year, since a failure or two a day says little

RHYTHM, WEEKLY_RHYTHM = 0.1, 0.06  # Chosen: the prior sizes of the cycles, together a little under the published
MOST_RHYTHM = 0.3  # Chosen
PARTS_OF_DAY = 6  # Chosen

# Chosen: the baseline is one day's draw, so the usual level is learned from the first quiet days. It is then frozen,
# and never lies more than so many daily shifts from the baseline's. That is why a ramp is never absorbed.
USUAL_DAYS, MOST_OFFSET, MOST_OFFSET_IF_MIXED = 42, 1.5, 2.5
LEAST_OFFSET = 0.04  # Derived: that bound for a share, at the published mean; a lucky baseline has no failure at all
OFFSET_DOUBT = 0.25  # Fitted: the share of that level's variance that counts against a large or a lasting fall
LONGEST_SPELL = 21  # Chosen: days

# Fitted: standard errors beyond shared noise for a large change, and for a spell of days that is a small one.
LARGE_Z, SPELL_Z = 3.8, 3.4
MIXED_MARGIN = 0.4  # Fitted: added for varied answers, which have several channels and move both ways
SHORTEST_SPELL = 3  # Fitted: days; until then, tomorrow's pass says as much for nothing
CALM = 0.1  # Fitted: shares count as calmer than the published ones once the chance of such shifts is under this
# Fitted: the chance from which they have shown such shifts, by the days seen. A calm endpoint's falls below it in time.
SHOWN_DAYS, SHOWN = (20, 21, 120), (0.85, 0.5, CALM)
LEAST_SHIFT = 0.11  # Fitted: even then, since noise that moves slowly is learned as jumps and looks calmer than it is
# Fitted, so that a fall of 30 points pages, and one from 97% to 84% opens within a week. The published noise brings
# falls like those about twice a year, so a monitor that has shown such noise must show more.
SURE = 2.0  # sampling errors by which a level must lie beyond a large change
FAR, FAR_Z, FAR_IF_WOBBLY = 0.22, 3.3, 0.35  # a fall that is large; the z or the fall that it needs in such a monitor
LASTING, LASTING_DAYS, LASTING_Z = 0.11, 5, 2.2  # a spell that is a small change in any other monitor
LEAST_FALL, LEAST_UNUSUAL = 0.02, 0.1  # Derived: a little under the least that `sizes` counts as small
LEAST_MORE_USUAL = 0.25  # Derived: fewer unusual answers than in a baseline that was recorded on a bad day
NEVER_NOISE_EFFECT = 2.0  # Chosen: more than a mix of backends can move any signal

# Fitted: a pass this far above the day's level buys another; less where failures are seldom, and their counts coarse.
GLANCE_Z, SELDOM = 2.1, 0.12
GLANCE_Z_IF_SELDOM = 1.5, 1.15  # in a monitor that has shown the published noise, and in any other
# Fitted: that bar falls for a second glance, and rises with the screen's patience.
GLANCE_AGAIN, Z_PER_PATIENCE = 0.1, 0.5
JUMP_Z = 2.0  # Chosen: a run this far from the day's earlier ones is judged by itself
# Fitted: sampling goes on while a level this many standard errors higher, in so many times the samples, is a change.
REACH, MORE_SAMPLES = 0.7, 4
REACH_IF_CALM = 1.9  # for a large change, in a monitor that has shown no noise and so seldom pays for that
# Chosen: a fall that is `suspected`, in points and in sampling errors, of a set with at least so many cases.
DIP, DIP_Z, DIP_Z_IF_SELDOM, DIP_CASES = 0.08, 3.3, 2.1, 5
SPELL_PASSES = 8  # Chosen: on a frequent schedule, a spell is also looked for once the day has so many passes
# Chosen: the rest of a suite is clearly unlike a tag, or has fallen too, by so many samples of at most so many cases.
APART_Z, ALONG_Z, REST_LOOKS, REST_SAMPLES = 2.3, 2.0, (30, 60, 120), 60
TAG_BEYOND_SHIFT = 0.15  # Fitted: a tag of a reliable suite must fall so much further than the whole set
# Chosen: on a bad day one case may fall so many times as far as the mean, and its failures must be this unlikely then.
CASE_BY_SHARED, BEYOND_SHARED = 1.5, 1e-5
OFTEN_ODD = 0.3  # Fitted: how overspent a monitor is, on a scale from 0 to 1, when one odd answer buys nothing more
OTHERWISE_REPLACED = 0.2  # Chosen: of a steady suite's answers, in a trait and not by an unusual answer
REST_SHOWS_Z = 3.0  # Chosen: varied cases that show a drift of a steady suite

SHARE_PSEUDOCOUNT = 0.2  # Derived: what a profile adds to the count behind a share
MOST_UNDERSTATED = 2.0  # Chosen: how far a baseline can understate the variance of a reading
RARE = 0.002  # Chosen: below this rate in the baseline, failures and unusual answers are not noise
# Chosen: a failure is foreign if more of its wording is in no failure of the baseline than this share, and than in all
# but a few of those failures. Failures are of a new kind if so many more are foreign than there, at this level.
FOREIGN, USUALLY_FOREIGN, MORE_FOREIGN, NEW_KIND_LEVEL = 0.4, 0.1, 0.45, 0.005
NEW_KIND_Z, NEW_KIND_HINT = 0.3, 0.2  # Fitted: the rise in failures, and the level, at which that is looked into
# Fitted: the share of one failure's wording that must be unseen, for it to buy a pass; and the grams, unless the
# baseline's failures are all much alike.
STRANGE, STRANGE_GRAMS = 0.8, 8
NEW_KIND_FALL = 0.06  # Chosen: from which failures of a new kind page at once
NEW_KIND_PASSES = 5  # Fitted: by which a new kind must have been shown
FEWEST_KNOWN = 5  # Chosen: different failures in the baseline, before its words say what ordinary ones are
WIDESPREAD = 0.6  # Chosen: of a failure's wording, that is in none of the baseline's and in another case's of today
MOST_FAILURES_READ = 200

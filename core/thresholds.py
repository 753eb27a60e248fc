"""The thresholds of the checks, the count of axes and the ladder, each with its reason.

Sizes that only bound the work, such as the numbers of blocks or of resamples, stand beside the code that uses them.
The rates of error that the likelihood of a sibship assumes are in `checks/mendel.py`.
docs/held-out.md describes the method.
"""

# Shared by all tests
CRITICAL = 3.5  # standard errors, or Tracy–Widom units. Noise exceeds it less than once in a thousand tests
SUPPORTING = 2.0  # standard errors, for a margin or a second condition of a test that has a stricter one
MOSTLY = 0.5  # one thing is said to explain another if it accounts for this fraction of it; 1 / MOSTLY is "twice"
PARTLY = 0.25  # one thing is said to contribute to another if it accounts for this fraction of it

# Markers
FEWEST_CALLS = 0.1  # of the usual call rate. An individual below it shares too few loci with others to be compared
LOW_CALL_RATE = 0.5  # of the median call rate. An individual below it is named in the findings, but is still used
FEWEST_COPIES = 3  # the fewest copies of an allele that is used. Singletons and doubletons say nothing of groups
RAREST = 0.01  # rarer alleles are scaled as if they had this frequency, so that no single call weighs too much
NEAR_COPY = 0.2  # the r² from which two loci count as linked, as in the usual pruning
# The least ratio of a linked region's mean squared loading to the genome's. No run of unlinked loci averages so much.
CROWDED = 4.0

# Relatives
FALSE_PAIRS = 0.01  # the chance that a sample of unrelated individuals has any pair named
# The least kinship of each degree: the geometric means of neighbouring expectations (Manichaikul et al. 2010).
DUPLICATE, FIRST_DEGREE, SECOND_DEGREE, THIRD_DEGREE = (2 ** -(degree + 1.5) for degree in range(4))
# From this inbreeding coefficient, diploids have too few heterozygotes for KING, and count as inbred lines.
INBRED_LINES = 0.8
# Two inbred lines are clones, which differ only by genotyping errors, if they are this many times closer to each other
# than to anybody else.
CLONE = 10.0
SAME_HAPLOTYPE = 0.95  # the least chance that a line of a cross keeps its parent from one variable SNP to the next
CROSS_SPREAD = 0.07  # how much the distances within a cross may vary beyond their errors, as a share of their mean
CROSS_NOISE = 1.5  # a factor on those distances' jackknife variance, since a chromosome may run on into the next block
CROSS_CRITICAL = 3.0  # standard errors by which the distances' variance must exceed its expectation to rule out a cross
# Kinship between neighbours is put down to false heterozygotes only if all but this share of individuals have at least
# half of its median. Errors affect everybody, and families only their members. It is one standard deviation's tail.
UNAFFECTED = 0.16
REGRADING = 2.0  # the log odds with which a lone pair's own likelihood overrules the degree that its sibship gives it
SIBSHIP = 5.0  # the log odds that a sibship needs against chance, after allowing for the ways to pick its members
MEMBER = 1.5  # the log odds that each member needs, and that a sibship needs against a population of its own

# Axes. An axis is a principal component, and its strength is its eigenvalue minus what noise adds. Between two equal
# groups, the strength is 2 × F_ST × a group's size.
WEAKEST = 0.125  # the strength that an axis must keep in held-out loci: that of one pair of first cousins
FEWEST_MEMBERS = 2.5  # the fewest individuals that an axis must rest on, since two make no population
# With fewer markers for each axis that is tried, the axes use up all dimensions, and none is left from which to measure
# the noise.
MARKERS_PER_AXIS = 8
# The strength of one pair of duplicates. If noise can hide so strong an axis, each cluster is also searched for axes of
# its own.
STRONG = 1.0
COARSEST = 0.2  # if even this F_ST could go unseen, finding no axis says nothing

# Doubt, and the K to draw
LEFT_OUT = 0.05  # the fraction of the individuals, or of the loci, that each resample leaves out
FADING = 3.0  # an axis with less than this many times the least strength that counts is faint
DRAWN = 0.75  # the K to draw holds this fraction of the summed strength of the counted axes after the strongest
PLUNGE = 2.5  # a lower K is drawn if its last axis is this many times as strong as the next

# Shape
FEWEST_FOR_SHAPE = 25  # individuals. Among fewer, chance hides the gaps between clusters
# Clusters are spread out if their variance exceeds the noise's by this factor. Discrete populations give 1.
SPREAD = 1.4
# Individuals are evenly spread if the distance to neighbours in sparse places is less than this many times the distance
# in dense places. An even spread gives 1.5.
UNEVEN = 1.9
FEWEST_STATIONS = 7  # clusters that a stepping-stone chain needs to be called a gradient
# Clusters form a chain if the longest link between neighbours is less than this fraction of the largest distance
# between clusters. A tree of populations gives 0.6 or more.
STEP = 0.53

# Ladder
OUTLYING = 0.1  # the F_ST from which up to three individuals that take a cluster are named as outliers

# The clusters' tree, and f₃
FEWEST_BLOCKS = 10  # the fewest blocks of loci; a jackknife on fewer estimates its standard error poorly
FALSE_MIXTURES = 0.01  # the chance that a sample from a tree has a mixture named, or is said to fit no tree
MISSED = 0.03  # a tree misfits only if it misses a distance by this fraction. Errors in Q can cause smaller misses
MIXED = 0.1  # an individual is called mixed from this ancestry proportion in a second cluster
FEWEST_ALIKE = 5  # the fewest individuals in a set that is made from Q. Fewer may be a cluster's noisy tail

# Breaks. Each factor is the genetic distance of pairs across a boundary, over that of pairs as far apart on one side.
BREAK = 1.5  # the least factor for a break. A habitat's edge alone raises the factor by up to about a third
RULED_OUT = 2.0  # distance is said to explain a step only if the data rule out this factor
PRECISE = 5.0  # standard errors that the distance on one side should span, so that the two factors can be told from 1

# Individuals
# An outlier has this many times its cluster's median heterozygosity. A first cross of populations with an F_ST of 1/6
# reaches it.
HETEROZYGOUS = 1.2

"""The thresholds of the checks, the count of axes and the ladder, each with its reason.

Sizes that only bound the work, such as the numbers of blocks or of resamples, stand beside the code that uses them.
The rates of error that the likelihood of a sibship assumes are in `checks/mendel.py`.
docs/held-out.md describes the method.
"""

# Shared by all tests
CRITICAL = 3.5  # standard errors, or Tracy–Widom units. Noise exceeds it less than once in a thousand tests
SUPPORTING = 2.0  # standard errors, for a margin or a second condition of a test that has a stricter one
MOSTLY = 0.5  # the share from which one thing is said to explain another; its inverse is "twice as much"
PARTLY = 0.25  # the share from which one thing is said to have a part in another

# Markers
FEWEST_CALLS = 0.1  # of the median call rate. An individual below it shares too few loci with others to be compared
LOW_CALL_RATE = 0.5  # of the median call rate. An individual below it is named in the findings, but is still used
FEWEST_COPIES = 3  # of an allele. Singletons and doubletons say nothing of groups
RAREST = 0.01  # rarer alleles are scaled as if they had this frequency, so that no single call weighs too much
NEAR_COPY = 0.2  # the r² from which two loci count as linked, as in the usual pruning
CROWDED = 4.0  # a linked region's mean squared loading over the genome's. No run of unlinked loci averages so much

# Relatives
FALSE_PAIRS = 0.01  # the chance that a sample of unrelated individuals has any pair named
# The least kinship of each degree: the geometric means of neighbouring expectations (Manichaikul et al. 2010).
DUPLICATE, FIRST_DEGREE, SECOND_DEGREE, THIRD_DEGREE = (2 ** -(degree + 1.5) for degree in range(4))
INBRED_LINES = 0.8  # the inbreeding from which diploids have too few heterozygotes for KING, and count as lines
CLONE = 10.0  # how many times closer than to anybody else two lines are if they differ only by errors of calling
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

# Axes. An axis's strength is its eigenvalue less what noise adds: 2 × F_ST × a group's size, between two equal groups.
WEAKEST = 0.125  # the strength that an axis must keep in new loci: that of one pair of first cousins
FEWEST_MEMBERS = 2.5  # individuals that an axis must rest on. Two make no population
MARKERS_PER_AXIS = 8  # with fewer for each axis tried, the axes use up the markers, and no noise is left to measure
STRONG = 1.0  # the strength of one pair of duplicates. If noise can hide that much, clusters get a second look
COARSEST = 0.2  # if even this F_ST could go unseen, finding no axis says nothing

# Doubt, and the K to draw
LEFT_OUT = 0.05  # of the individuals or of the loci, in each resample
FADING = 3.0  # an axis with less than this many times the least strength that counts is faint
DRAWN = 0.75  # the K to draw holds this share of the summed strength of the counted axes other than the strongest
PLUNGE = 2.5  # a lower K is drawn if its last axis is this many times as strong as the next

# Shape
FEWEST_FOR_SHAPE = 25  # individuals. Among fewer, chance hides the gaps between clusters
SPREAD = 1.4  # the variance inside clusters over what noise gives. K points with noise give 1
UNEVEN = 1.9  # the distance to neighbours where individuals are sparse, over that where dense. An even spread gives 1.5
FEWEST_STATIONS = 7  # clusters that a stepping-stone chain needs to be called a gradient
STEP = 0.53  # a chain's longest step over the farthest clusters' distance. A tree of populations gives 0.6 or more

# Ladder
OUTLYING = 0.1  # the F_ST from which up to three individuals that take a cluster are named as outliers

# The clusters' tree, and f₃
FEWEST_BLOCKS = 10  # of loci. A jackknife on fewer says little of its own error
FALSE_MIXTURES = 0.01  # the chance that a sample from a tree has a mixture named, or is said to fit no tree
MISSED = 0.03  # the share of a distance that a tree must miss for that to matter. Errors in Q can cause less
MIXED = 0.1  # the share of a second cluster from which a bar is called mixed
FEWEST_ALIKE = 5  # individuals in a set that is made from Q. Fewer may be the tail of a cluster's noise

# Breaks. Each factor is the genetic distance of pairs across a boundary, over that of pairs as far apart on one side.
BREAK = 1.5  # from here on there may be a break. A habitat's edge alone raises the factor by up to about a third
RULED_OUT = 2.0  # distance is said to explain a step only if the data rule out this factor
PRECISE = 5.0  # standard errors that the distance on one side should span, so that the two factors can be told from 1

# Individuals
HETEROZYGOUS = 1.2  # times its cluster's median. A first cross of populations with an F_ST of 1/6 reaches it

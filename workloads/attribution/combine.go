package attribution

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/api/v1alpha1"
)

// combine shares out a conversion that has too many touches for a credit each. The models weigh them all, and touches with the same
// fields then share one credit, so every total by those fields is as it would have been. Only the touches with a credit are kept.
//
// What cannot be known or kept goes to no touch, and never to a wrong one. Truncated says that the earliest touches were not read.
func (a *Attribution) combine(c *conversion, s *settlement, by *models, truncated bool) {
	s.caveats |= touchesCombined
	s.results = by.applyWith(c, s.touches, func(m *model, eligible []weighed) []weighed {
		if truncated && (m.kind != v1alpha1.ModelLastTouch || len(eligible) == 0) {
			s.caveats |= touchesTruncated
			return nil
		}
		kept, unattributed := a.heaviest(c, s.touches, sumByFields(s.touches, eligible))
		if unattributed > 0 {
			s.caveats, kept = s.caveats|touchesTruncated, append(kept, weighed{touch: noTouch, weight: unattributed})
		}
		return kept
	})

	var credited []int
	for _, result := range s.results {
		for _, part := range result.shares {
			credited = append(credited, part.touch)
		}
	}
	slices.Sort(credited)
	credited = slices.DeleteFunc(slices.Compact(credited), func(touch int) bool { return touch == noTouch })
	for _, result := range s.results {
		for i, part := range result.shares {
			if part.touch != noTouch {
				result.shares[i].touch, _ = slices.BinarySearch(credited, part.touch)
			}
		}
	}
	all := s.touches
	s.touches = make([]touch, len(credited))
	for i, at := range credited {
		s.touches[i] = touch{all[at].moments, all[at].visitor, bytes.Clone(all[at].fields)} // so that its row can be freed
	}
}

// sumByFields gives the weights of a visitor's touches with the same fields to the latest that has any.
func sumByFields(touches []touch, eligible []weighed) (sums []weighed) {
	places := map[xxh3.Uint128]int{}
	for _, w := range eligible {
		if w.weight == 0 {
			continue
		}
		t := touches[w.touch]
		same := xxh3.Hash128Seed(t.fields, xxh3.HashString(t.visitor))
		at, found := places[same]
		if !found {
			at, places[same], sums = len(sums), len(sums), append(sums, weighed{})
		}
		sums[at] = weighed{touch: w.touch, weight: sums[at].weight + w.weight}
	}
	return sums
}

// heaviest returns, in order, as many of one model's touches as a settlement has room for, and the weight of the others.
func (a *Attribution) heaviest(c *conversion, touches []touch, weights []weighed) (kept []weighed, rest float64) {
	slices.SortFunc(weights, func(x, y weighed) int { return cmp.Or(cmp.Compare(y.weight, x.weight), y.touch-x.touch) })
	creditRoom, pathRoom, each := maxCreditsBytes/len(a.models.list), maxPathBytes/len(a.models.list), c.creditSize()
	for _, w := range weights {
		t := touches[w.touch]
		creditRoom, pathRoom = creditRoom-each-len(t.fields), pathRoom-t.size()
		if min(creditRoom, pathRoom) < 0 || len(kept) == a.limits.touches {
			rest += w.weight
		} else {
			kept = append(kept, w)
		}
	}
	slices.SortFunc(kept, func(x, y weighed) int { return x.touch - y.touch })
	return kept, rest
}

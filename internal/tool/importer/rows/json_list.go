package rows

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"slices"
)

// genericListNames are the members of a JSON document that may hold rows of any kind.
var genericListNames = []string{"features", "items", "elements", "records", "rows", "results", "data"}

// jsonList is a member of the root object whose value is an empty array or an array of objects.
type jsonList struct {
	name string
	keys Columns // of the first element
}

// findRowList returns the name of the root object's member that holds the rows, or "" if the root value is itself a
// row or an array of rows.
func findRowList(t *textSource, options Options) (string, error) {
	requested := cmp.Or(options.List, options.DefaultList)
	root, lists := scanRootObject(&lineCounter{Reader: t.open()}, requested)
	var all, generic, nonEmpty, matching []string
	for _, l := range lists {
		if l.name == requested || options.List == "" && FoldName(l.name) == requested {
			return l.name, nil
		}
		all = append(all, l.name)
		if !slices.Contains(genericListNames, l.name) {
			continue
		}
		generic = append(generic, l.name)
		if len(l.keys.Names) > 0 {
			nonEmpty = append(nonEmpty, l.name)
		}
		_, isFeature := l.keys.FindExact("geometry")
		if isFeature || options.ScoreHeader(&l.keys).IsComplete {
			matching = append(matching, l.name)
		}
	}
	rootScore := options.ScoreHeader(&root)
	switch {
	case options.List != "":
		return "", fmt.Errorf("the document has no list of objects called %q; give --list one of %.40q", options.List, all)
	case rootScore.IsComplete && len(matching) > 0:
		return "", fmt.Errorf("the document could be one row, or hold its rows in %q; "+
			"give --list %[1]s, or wrap the row in an array", matching[0])
	case rootScore.IsComplete, len(generic) == 0 && (len(all) == 0 || rootScore.MatchCount > 0):
		return "", nil
	}
	for _, names := range [][]string{matching, nonEmpty, generic} {
		if len(names) == 1 {
			return names[0], nil
		}
	}
	return "", fmt.Errorf("the list that holds the rows is ambiguous; give --list one of %.40q", all)
}

// scanRootObject returns the keys and lists of the root object, up to the list called requested. It stops at a syntax
// error, which readJSONDocument reports later.
func scanRootObject(source *lineCounter, requested string) (root Columns, lists []jsonList) {
	dec := jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true))
	if open, err := dec.ReadToken(); err != nil || open.Kind() != '{' {
		return root, nil
	}
	var elementKeys *Columns // non-nil while the first element of a list is being read
	for dec.StackDepth() > 0 && len(root.Names) < maxColumns {
		depth := dec.StackDepth()
		container, tokenCount := dec.StackIndex(depth)
		token, err := dec.ReadToken()
		if err != nil {
			break
		}
		source.advanceTo(dec.InputOffset()) // releases the buffered input
		kind := token.Kind()                // PeekKind invalidates token
		isName := container == '{' && tokenCount%2 == 0 && kind == '"'
		switch {
		case depth == 1 && isName:
			root.add(token.String())
		case depth == 1 && kind == '[' && (dec.PeekKind() == '{' || dec.PeekKind() == ']'):
			lists = append(lists, jsonList{name: root.Names[len(root.Names)-1]})
			last := &lists[len(lists)-1]
			elementKeys = &last.keys
			if last.name == requested {
				return root, lists
			}
		case depth == 3 && isName && elementKeys != nil && len(elementKeys.Names) < maxColumns:
			elementKeys.add(token.String())
		case depth == 3 && kind == '}', depth == 2 && kind == ']':
			elementKeys = nil
		}
	}
	return root, lists
}

package enthook_test

import (
	"fmt"

	"github.com/idgen/idgen/enthook"
)

func ExampleSegment() {
	mixin := enthook.Segment("order", enthook.Prefix("ORD-"), enthook.Width(8)) // for a schema's Mixin method
	id := mixin.Fields()[0].Descriptor()
	fmt.Println(id.Name, id.Info.Type, id.Tag)
	// Output: id string idgen:"segment,biz=order,prefix=ORD-,width=8"
}

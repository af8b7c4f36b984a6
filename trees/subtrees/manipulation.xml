<root BTCPP_format="4">
  <!-- The tidy-up's three ways to handle a thing. Each finds its routes in {view}, and checks the arm's reach before it touches anything. -->

  <!-- Takes {item} to the target {to}, which is looked for in {to_view}. -->
  <BehaviorTree ID="Carry">
    <Sequence name="Steps">
      <FindRoute name="FindItem" to="{item}" view="{view}" at="{at}" yaw="{yaw}" width="{width}" depth="{depth}" clearance="{clearance}" tolerance="{tolerance}"/>
      <FindRoute name="FindPlace" to="{to}" view="{to_view}" item="{item}" at="{to_at}" yaw="{to_yaw}" symmetry="{symmetry}" clearance="{to_clearance}" tolerance="{to_tolerance}"/>
      <EmptyGripper/>
      <Pick at="{at}" yaw="{yaw}" width="{width}" depth="{depth}" clearance="{clearance}" tolerance="{tolerance}" max_force="15" grasp="{grasp}"/>
      <Place at="{to_at}" yaw="{to_yaw}" symmetry="{symmetry}" clearance="{to_clearance}" tolerance="{to_tolerance}" max_force="15" grasp="{grasp}"/>
    </Sequence>
  </BehaviorTree>

  <!-- Grasps a handle, and draws it along the route to the target {way}. -->
  <BehaviorTree ID="Pull">
    <Sequence name="Steps">
      <FindRoute to="{way}" view="{view}" at="{at}" yaw="{yaw}" via="{end}" width="{width}" clearance="{clearance}" tolerance="{tolerance}"/>
      <EmptyGripper/>
      <PullOut at="{at}" yaw="{yaw}" to="{end}" width="{width}" clearance="{clearance}" tolerance="{tolerance}" max_force="15"/>
    </Sequence>
  </BehaviorTree>

  <!-- Pushes with closed fingers, along the route to the target {way}, until they meet the end stop. -->
  <BehaviorTree ID="Push">
    <Sequence name="Steps">
      <FindRoute to="{way}" view="{view}" at="{at}" yaw="{yaw}" via="{via}" clearance="{clearance}" tolerance="{tolerance}"/>
      <EmptyGripper/>
      <CloseGripper/>
      <PushHome at="{at}" yaw="{yaw}" via="{via}" clearance="{clearance}" tolerance="{tolerance}" max_force="15"/>
    </Sequence>
  </BehaviorTree>
</root>
